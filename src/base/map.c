#include "base/map.h"

#include <string.h>

#include "base/memory.h"

static bool is_used(const struct map *map, const struct map_entry *entry) {
    return entry->key || (map->has_zero && entry == &map->entries[map->capacity]);
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = MAX(old.capacity * 2, 16);
    map->entries = xcalloc_table(map->capacity + 1, sizeof(*map->entries));
    for (size_t slot = 0; old.count && slot <= old.capacity; slot++) {
        if (is_used(&old, &old.entries[slot]))
            *map_slot_for(map, old.entries[slot].key) = old.entries[slot];
    }
    free(old.entries);
}

uint64_t *map_insert(struct map *map, uint64_t key, bool *added) {
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    struct map_entry *entry = map_slot_for(map, key);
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

void *map_get_pointer(const struct map *map, uint64_t key) {
    return (void *)(uintptr_t)map_get(map, key);
}

void map_put(struct map *map, uint64_t key, uint64_t value) {
    *map_insert(map, key, NULL) = value;
}

void map_put_within(struct map *map, uint64_t key, uint64_t value, size_t most) {
    if (map->count >= most)
        map_clear(map);
    map_put(map, key, value);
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
    size_t hole = (size_t)(map_slot_for(map, key) - map->entries);
    for (size_t slot = (hole + 1) & mask; map->entries[slot].key; slot = (slot + 1) & mask) {
        if (((slot - map_home_of(map, map->entries[slot].key)) & mask) >= ((slot - hole) & mask)) {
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

void map_clear_within(struct map *map, size_t most_slots) {
    if (map->capacity > most_slots)
        map_free(map);
    map_clear(map);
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
