// A hash map from 64-bit keys to 64-bit values or pointers. All zeros is an empty map.
// A pointer to a value holds until the next insertion or removal.
#pragma once

#include "base/compiler.h"

struct map_entry {
    uint64_t key;
    union {
        uint64_t value;
        void *pointer;
    };
};

struct map {
    struct map_entry *entries; // `capacity` slots, where key 0 means empty, and one more for key 0 itself
    size_t capacity;
    size_t count;
    bool has_zero;
};

// NULL when the key is absent.
uint64_t *map_find(const struct map *map, uint64_t key);
// The key's value, which starts as 0. `added` may be NULL.
uint64_t *map_insert(struct map *map, uint64_t key, bool *added);
// Starts fetching the slot that a search for the key will read first.
void map_prefetch(const struct map *map, uint64_t key);
// 0, or NULL, when the key is absent.
uint64_t map_get(const struct map *map, uint64_t key);
void *map_get_pointer(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, uint64_t value);
void map_put_pointer(struct map *map, uint64_t key, void *pointer);
bool map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_free(struct map *map);

// The entry after `entry` (NULL for the first), in no particular order.
struct map_entry *map_next(const struct map *map, const struct map_entry *entry);
// The map must not gain or lose keys meanwhile.
#define MAP_FOR_EACH(entry, map) \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
