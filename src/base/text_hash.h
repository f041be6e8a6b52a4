// A hash for the names and lines of a text that is being read: inline, and with few branches on their length.
// Unlike those of hash.h, its values are not to be stored.
#pragma once

#include "base/hash.h"
#include "base/str.h"

enum {
    HASH_HALF_BYTES = 16,
    HASH_BLOCK_BYTES = 2 * HASH_HALF_BYTES
};

// Blocks are added up, so each place needs a key of its own.
#define HASH_KEY_STEP UINT64_C(0x9e3779b97f4a7c15)

// Of eight bytes at each place. The constants have bytes that no UTF-8 has, so that text does not cancel them.
static inline uint64_t hash_words(const char *first, const char *second, uint64_t key) {
    return hash_multiply(load_u64(first) ^ key ^ 0xf8b4c0a1fe5d93c1U, load_u64(second) ^ key ^ 0xc2b2ae3df7d4eb4fU);
}

static inline uint64_t hash_halves(const char *first, const char *second, uint64_t key) {
    return hash_words(first, first + 8, key) + hash_words(second, second + 8, key ^ 0x165667b19e3779f9U);
}

static inline uint64_t hash_block(const char *bytes, uint64_t key) {
    return hash_halves(bytes, bytes + HASH_HALF_BYTES, key);
}

static inline uint64_t hash_text(struct str text, uint64_t seed) {
    if (text.length < sizeof(uint64_t))
        return hash_bytes_seeded(text.data, text.length, seed);
    uint64_t key = hash_u64(text.length + (seed << 32));
    if (text.length < HASH_HALF_BYTES)
        return hash_words(text.data, text.data + text.length - sizeof(uint64_t), key);
    const char *last = text.data + text.length - HASH_HALF_BYTES;
    uint64_t sum = hash_halves(text.data, last, key);
    for (const char *at = text.data + HASH_HALF_BYTES; at < last; at += HASH_BLOCK_BYTES) {
        key += HASH_KEY_STEP;
        sum += hash_halves(at, MIN(at + HASH_HALF_BYTES, last), key);
    }
    return sum;
}
