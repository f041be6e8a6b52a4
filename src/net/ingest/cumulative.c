#include "net/ingest/cumulative.h"

#include "model/copy.h"

static bool is_cumulative(const struct profile *profile, const struct sample *sample) {
    struct str name = profile_string(profile, profile->kinds.items[sample->kind].name);
    return str_is(name, "alloc") || str_is(name, "lock");
}

struct change {
    struct sample sample;
    amount count; // unlike the sample's, it can go below zero
};

struct changes {
    struct interner keys;
    VECTOR(struct change) items;
};

static void changes_free(struct changes *changes) {
    interner_free(&changes->keys);
    vector_free(&changes->items);
}

static void add_change(struct changes *changes, struct sample sample, int sign) {
    const uint32_t key[] = {sample.kind, sample.stack, sample.labels};
    uint32_t id = interner_add(&changes->keys, BYTES_OF(key), NULL);
    if (id == changes->items.count)
        vector_push(&changes->items, (struct change){{sample.time, sample.stack, sample.labels, .kind = sample.kind}});
    changes->items.items[id].sample.weight += sign * sample.weight;
    changes->items.items[id].count += sign * (amount)sample.count;
}

// False if the process has restarted.
static bool find_changes(struct profile *later, const struct profile *earlier, struct changes *changes) {
    VECTOR_FOR_EACH(sample, &later->samples)
        if (is_cumulative(later, sample))
            add_change(changes, *sample, 1);
    CLEANUP(copier_free) struct copier copier = {.from = earlier, .to = later};
    VECTOR_FOR_EACH(sample, &earlier->samples) {
        if (!is_cumulative(earlier, sample))
            continue;
        struct sample copy = *sample;
        copy.kind = copy_kind(&copier, sample->kind);
        copy.stack = copy_stack(&copier, sample->stack);
        copy.labels = copy_labels(&copier, sample->labels);
        add_change(changes, copy, -1);
    }
    VECTOR_FOR_EACH(change, &changes->items)
        if (change->count < 0)
            return false;
    return true;
}

void subtract_cumulative(struct profile *later, const struct profile *earlier) {
    CLEANUP(changes_free) struct changes changes = {0};
    if (earlier && !find_changes(later, earlier, &changes))
        return;
    size_t kept = 0;
    VECTOR_FOR_EACH(sample, &later->samples)
        if (!is_cumulative(later, sample))
            later->samples.items[kept++] = *sample;
    later->samples.count = kept;
    VECTOR_FOR_EACH(change, &changes.items) {
        change->sample.count = (uint64_t)MIN(change->count, (amount)INT64_MAX);
        if (change->sample.count && change->sample.weight >= 0)
            vector_push(&later->samples, change->sample);
    }
}
