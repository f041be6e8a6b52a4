#include "base/map.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

static size_t home_of(const struct map *map, uint64_t key) {
    return hash_u64(key) & (map->capacity - 1);
}

// The slot that holds the key, or the empty one where it belongs.
static struct map_entry *slot_for(const struct map *map, uint64_t key) {
    if (key == 0)
        return &map->entries[map->capacity];
    size_t slot = home_of(map, key);
    while (map->entries[slot].key && map->entries[slot].key != key)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->entries[slot];
}

static bool is_used(const struct map *map, const struct map_entry *entry) {
    return entry->key || (map->has_zero && entry == &map->entries[map->capacity]);
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = MAX(old.capacity * 2, 16);
    map->entries = xcalloc(map->capacity + 1, sizeof(*map->entries));
    MAP_FOR_EACH(entry, &old)
        *slot_for(map, entry->key) = *entry;
    free(old.entries);
}

uint64_t *map_find(const struct map *map, uint64_t key) {
    if (!map->count)
        return NULL;
    struct map_entry *entry = slot_for(map, key);
    return is_used(map, entry) ? &entry->value : NULL;
}

uint64_t *map_insert(struct map *map, uint64_t key, bool *added) {
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    struct map_entry *entry = slot_for(map, key);
    bool is_new = !is_used(map, entry);
    if (is_new) {
        *entry = (struct map_entry){.key = key};
        map->has_zero |= key == 0;
        map->count++;
    }
    if (added)
        *added = is_new;
    return &entry->value;
}

void map_prefetch(const struct map *map, uint64_t key) {
    if (map->entries)
        __builtin_prefetch(&map->entries[home_of(map, key)]);
}

uint64_t map_get(const struct map *map, uint64_t key) {
    const uint64_t *value = map_find(map, key);
    return value ? *value : 0;
}

void *map_get_pointer(const struct map *map, uint64_t key) {
    return (void *)(uintptr_t)map_get(map, key);
}

void map_put(struct map *map, uint64_t key, uint64_t value) {
    *map_insert(map, key, NULL) = value;
}

void map_put_pointer(struct map *map, uint64_t key, void *pointer) {
    map_put(map, key, (uintptr_t)pointer);
}

bool map_remove(struct map *map, uint64_t key) {
    if (!map_find(map, key))
        return false;
    map->count--;
    if (key == 0) {
        map->has_zero = false;
        return true;
    }
    // Entries that probed past the hole move back into it, so that no tombstone is needed.
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(slot_for(map, key) - map->entries);
    for (size_t slot = (hole + 1) & mask; map->entries[slot].key; slot = (slot + 1) & mask) {
        if (((slot - home_of(map, map->entries[slot].key)) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole].key = 0;
    return true;
}

void map_clear(struct map *map) {
    if (map->count)
        memset(map->entries, 0, (map->capacity + 1) * sizeof(*map->entries));
    map->count = 0;
    map->has_zero = false;
}

void map_free(struct map *map) {
    free(map->entries);
    *map = (struct map){0};
}

struct map_entry *map_next(const struct map *map, const struct map_entry *entry) {
    if (!map->count)
        return NULL;
    for (size_t slot = entry ? (size_t)(entry - map->entries) + 1 : 0; slot <= map->capacity; slot++) {
        if (is_used(map, &map->entries[slot]))
            return &map->entries[slot];
    }
    return NULL;
}
