// Gives each distinct run of bytes a dense id, counted from 0, and keeps a copy that never moves.
// With an array indexed by that id it is also a map keyed by strings or by structs without padding.
// All zeros is an empty interner.
#pragma once

#include "base/arena.h"
#include "base/id_index.h"
#include "base/vector.h"

struct interner {
    VECTOR(struct str) entries;
    struct id_index index;
    struct arena arena;
};

// `added` may be NULL.
uint32_t interner_add(struct interner *interner, struct str bytes, bool *added);
bool interner_find(const struct interner *interner, struct str bytes, uint32_t *id);
// Each id's place in the byte order of the entries; the caller frees it.
uint32_t *interner_ranks(const struct interner *interner);
void interner_free(struct interner *interner);

// Followed by a NUL.
static inline struct str interner_get(const struct interner *interner, uint32_t id) {
    return interner->entries.items[id];
}

// Any object's bytes, as a key.
#define BYTES_OF(object) ((struct str){(const char *)&(object), sizeof(object)})
