#include "base/interner.h"

#include "base/hash.h"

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

static int compare_entries(const void *left, const void *right, void *interner) {
    return str_compare(interner_get(interner, *(const uint32_t *)left),
                       interner_get(interner, *(const uint32_t *)right));
}

uint32_t *interner_ranks(const struct interner *interner) {
    size_t count = interner->entries.count;
    AUTO_FREE uint32_t *order = xcalloc(count, sizeof(*order));
    for (uint32_t id = 0; id < count; id++)
        order[id] = id;
    qsort_r(order, count, sizeof(*order), compare_entries, (void *)interner);
    uint32_t *ranks = xcalloc(count, sizeof(*ranks));
    for (uint32_t rank = 0; rank < count; rank++)
        ranks[order[rank]] = rank;
    return ranks;
}

void interner_free(struct interner *interner) {
    vector_free(&interner->entries);
    id_index_free(&interner->index);
    arena_free(&interner->arena);
}
