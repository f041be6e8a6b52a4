// A hash map from 64-bit keys to 64-bit values or pointers. All zeros is an empty map.
// A pointer to a value holds until the next insertion or removal.
#pragma once

#include "base/hash.h"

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

// The key's value, which starts as 0. `added` may be NULL.
uint64_t *map_insert(struct map *map, uint64_t key, bool *added);
void map_put(struct map *map, uint64_t key, uint64_t value);
// For a cache: first empties a map that holds `most` keys.
void map_put_within(struct map *map, uint64_t key, uint64_t value, size_t most);
void map_put_pointer(struct map *map, uint64_t key, void *pointer);
bool map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
// The same, but frees a map of more slots, so that many small uses after a large one do not each pay for its size.
void map_clear_within(struct map *map, size_t most_slots);
void map_free(struct map *map);

static inline size_t map_home_of(const struct map *map, uint64_t key) {
    return hash_u64(key) & (map->capacity - 1);
}

// The slot that holds the key, or the empty one where it belongs.
static inline struct map_entry *map_slot_for(const struct map *map, uint64_t key) {
    if (UNLIKELY(key == 0))
        return &map->entries[map->capacity];
    size_t slot = map_home_of(map, key);
    while (map->entries[slot].key != key && map->entries[slot].key)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->entries[slot];
}

// NULL when the key is absent.
static inline uint64_t *map_find(const struct map *map, uint64_t key) {
    if (!map->count)
        return NULL;
    struct map_entry *entry = map_slot_for(map, key);
    return (key ? entry->key != 0 : map->has_zero) ? &entry->value : NULL;
}

// 0, or NULL, when the key is absent.
static inline uint64_t map_get(const struct map *map, uint64_t key) {
    const uint64_t *value = map_find(map, key);
    return value ? *value : 0;
}

void *map_get_pointer(const struct map *map, uint64_t key);

// Starts fetching the slots that a search for the key will read first, which may lie in two cache lines. GCC drops the
// call of a function that only prefetches, unless it is inlined first.
static ALWAYS_INLINE void map_prefetch(const struct map *map, uint64_t key) {
    if (!map->entries)
        return;
    __builtin_prefetch(&map->entries[map_home_of(map, key)]);
    __builtin_prefetch(&map->entries[(map_home_of(map, key) + 2) & (map->capacity - 1)]);
}

// The entry after `entry` (NULL for the first), in no particular order.
struct map_entry *map_next(const struct map *map, const struct map_entry *entry);
// The map must not gain or lose keys meanwhile.
#define MAP_FOR_EACH(entry, map) \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
