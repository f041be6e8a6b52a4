// The constants of one type in a chunk, by key. All zeros is an empty pool.
#pragma once

#include "base/map.h"
#include "base/sort.h"
#include "base/vector.h"

// Where a constant is, and what it has been turned into.
struct __attribute__((may_alias)) jfr_constant {
    uint32_t offset; // never 0, since a chunk starts with its header
    uint32_t cached; // an id in the profile, plus one; 0 until it is first needed
};

// Keys are mostly counters, and an array of those stays in the cache where a map would not.
struct jfr_pool {
    uint64_t first_key;
    VECTOR(struct jfr_constant) from_first_key;
    struct map others;
};

// Each item's `id` is its offset. A key that comes again replaces the earlier one.
void jfr_pool_add(struct jfr_pool *pool, const struct keyed *items, size_t count);
// Empties it for a chunk of this size.
void jfr_pool_clear(struct jfr_pool *pool, size_t chunk_bytes);
void jfr_pool_free(struct jfr_pool *pool);

// NULL for a key that the pool lacks.
static inline struct jfr_constant *jfr_pool_find(const struct jfr_pool *pool, uint64_t key) {
    if (key - pool->first_key >= pool->from_first_key.count)
        return (struct jfr_constant *)map_find(&pool->others, key);
    struct jfr_constant *constant = &pool->from_first_key.items[key - pool->first_key];
    return constant->offset ? constant : NULL;
}
