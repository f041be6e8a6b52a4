#include "format/jfr/pool.h"

#include <string.h>

enum {
    MOST_PLACES_A_KEY = 8,
    PREFETCH_DISTANCE = 8
};

static void make_array_if_dense(struct jfr_pool *pool, const struct keyed *items, size_t count) {
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, items[i].key);
        greatest = MAX(greatest, items[i].key);
    }
    if (greatest - least >= MOST_PLACES_A_KEY * count)
        return;
    pool->first_key = least;
    vector_resize(&pool->from_first_key, greatest - least + 1);
}

void jfr_pool_add(struct jfr_pool *pool, const struct keyed *items, size_t count) {
    if (!pool->from_first_key.count && !pool->others.count)
        make_array_if_dense(pool, items, count);
    for (size_t i = 0; i < count; i++) {
        struct jfr_constant constant = {.offset = items[i].id};
        if (items[i].key - pool->first_key < pool->from_first_key.count) {
            pool->from_first_key.items[items[i].key - pool->first_key] = constant;
            continue;
        }
        map_prefetch(&pool->others, items[MIN(i + PREFETCH_DISTANCE, count - 1)].key);
        memcpy(map_insert(&pool->others, items[i].key, NULL), &constant, sizeof constant);
    }
}

void jfr_pool_clear(struct jfr_pool *pool, size_t chunk_bytes) {
    pool->from_first_key.count = 0;
    map_clear_within(&pool->others, chunk_bytes);
}

void jfr_pool_free(struct jfr_pool *pool) {
    vector_free(&pool->from_first_key);
    map_free(&pool->others);
}
