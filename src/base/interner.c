#include "base/interner.h"

#include "base/hash.h"
#include "base/sort.h"

static bool search(const struct interner *interner, struct id_probe *probe, struct str bytes, uint32_t *id) {
    for (uint32_t candidate; id_probe_next(probe, &candidate);) {
        if (str_equal(interner->entries.items[candidate], bytes)) {
            *id = candidate;
            return true;
        }
    }
    return false;
}

uint32_t interner_add(struct interner *interner, struct str bytes, bool *added) {
    struct id_probe probe = id_index_probe(&interner->index, hash_bytes(bytes.data, bytes.length));
    uint32_t id = (uint32_t)interner->entries.count;
    bool found = search(interner, &probe, bytes, &id);
    if (!found) {
        vector_push(&interner->entries, arena_copy(&interner->arena, bytes));
        id_index_add(&interner->index, &probe, id);
    }
    if (added)
        *added = !found;
    return id;
}

bool interner_find(const struct interner *interner, struct str bytes, uint32_t *id) {
    if (!interner->index.count)
        return false;
    uint32_t hash = (uint32_t)hash_bytes(bytes.data, bytes.length);
    size_t mask = interner->index.capacity - 1;
    struct id_probe probe = {interner->index.slots, mask, hash & mask, hash};
    return search(interner, &probe, bytes, id);
}

enum {
    KEY_BYTES = 7
};

// Orders as the next seven bytes do. Its low byte is how many there are, which puts "a" before "a\0".
static uint64_t key_at(struct str text, size_t offset) {
    text = str_head(str_skip(text, offset), KEY_BYTES + 1);
    uint64_t bytes = 0;
    if (text.length > KEY_BYTES)
        memcpy(&bytes, text.data, sizeof(bytes));
    else
        memcpy(&bytes, text.data, text.length);
    return (__builtin_bswap64(bytes) & ~(uint64_t)0xff) | text.length;
}

// Entries whose first `offset` bytes are the same.
struct tie {
    size_t start, count, offset;
};

uint32_t *interner_ranks(const struct interner *interner) {
    size_t count = interner->entries.count;
    AUTO_FREE struct keyed *order = xcalloc(count, sizeof(*order));
    for (uint32_t id = 0; id < count; id++)
        order[id].id = id;
    AUTO_VECTOR VECTOR(struct tie) ties = {0};
    vector_push(&ties, (struct tie){0, count, 0});
    while (ties.count) {
        struct tie tie = vector_pop(&ties);
        struct keyed *items = order + tie.start;
        for (size_t i = 0; i < tie.count; i++)
            items[i].key = key_at(interner_get(interner, items[i].id), tie.offset);
        sort_keyed(items, tie.count);
        for (size_t first = 0, i = 1; i <= tie.count; i++) {
            if (i < tie.count && items[i].key == items[first].key)
                continue;
            if (i - first > 1)
                vector_push(&ties, (struct tie){tie.start + first, i - first, tie.offset + KEY_BYTES});
            first = i;
        }
    }
    uint32_t *ranks = xcalloc(count, sizeof(*ranks));
    for (uint32_t rank = 0; rank < count; rank++)
        ranks[order[rank].id] = rank;
    return ranks;
}

void interner_free(struct interner *interner) {
    vector_free(&interner->entries);
    id_index_free(&interner->index);
    arena_free(&interner->arena);
}
