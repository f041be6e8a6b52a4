// A hash index over items that live in the caller's own array, at 8 bytes a slot. All zeros is an empty index.
//
//     struct id_probe probe = id_index_probe(&index, hash);
//     for (uint32_t id; id_probe_next(&probe, &id);)
//         if (same(items[id], wanted))
//             return id;
//     id_index_add(&index, &probe, new_id);
#pragma once

#include "base/compiler.h"

struct id_slot {
    uint32_t hash;
    uint32_t id_plus_one; // 0 in an empty slot
};

struct id_index {
    struct id_slot *slots;
    size_t capacity;
    size_t count;
};

struct id_probe {
    struct id_slot *slots;
    size_t mask;
    size_t position;
    uint32_t hash;
};

// Makes room for `count` ids in all.
void id_index_reserve(struct id_index *index, size_t count);
void id_index_free(struct id_index *index);

// Also makes room for one more id, so that the probe can end in id_index_add().
static inline struct id_probe id_index_probe(struct id_index *index, uint64_t hash) {
    if (UNLIKELY(index->count * 4 >= index->capacity * 3))
        id_index_reserve(index, index->count + 1);
    return (struct id_probe){index->slots, index->capacity - 1, (uint32_t)hash & (index->capacity - 1), (uint32_t)hash};
}

// The next id that may be the wanted one; false when there is no other.
static inline bool id_probe_next(struct id_probe *probe, uint32_t *id) {
    while (probe->slots[probe->position].id_plus_one) {
        struct id_slot slot = probe->slots[probe->position];
        probe->position = (probe->position + 1) & probe->mask;
        if (slot.hash == probe->hash) {
            *id = slot.id_plus_one - 1;
            return true;
        }
    }
    return false;
}

// Follows a probe that found nothing.
static inline void id_index_add(struct id_index *index, const struct id_probe *probe, uint32_t id) {
    probe->slots[probe->position] = (struct id_slot){probe->hash, id + 1};
    index->count++;
}

// Adds an id that is known to be absent.
static inline void id_index_insert(struct id_index *index, uint64_t hash, uint32_t id) {
    struct id_probe probe = id_index_probe(index, hash);
    while (probe.slots[probe.position].id_plus_one)
        probe.position = (probe.position + 1) & probe.mask;
    id_index_add(index, &probe, id);
}
