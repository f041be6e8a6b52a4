// Hashes. All give the same value on every machine and in every release, so they may be stored.
#pragma once

#include "base/compiler.h"

struct hash128 {
    uint64_t low, high;
};

// XXH3.
uint64_t hash_bytes(const void *bytes, size_t length);
uint64_t hash_bytes_seeded(const void *bytes, size_t length, uint64_t seed);
struct hash128 hash128_bytes(const void *bytes, size_t length);

// Both halves of a product, folded into one.
static inline uint64_t hash_multiply(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_u64(uint64_t value) {
    return hash_multiply(value ^ 0x2d358dccaa6c78a5U, 0x9e3779b97f4a7c15U);
}

static inline uint64_t hash_combine(uint64_t hash, uint64_t value) {
    return hash_u64(hash_u64(hash) + value);
}
