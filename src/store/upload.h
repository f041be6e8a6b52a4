// One upload, in the shape that every store keeps: a row for each kind, set of labels and slice of time, which holds
// the sums of its distinct stacks. Events, and the times of single samples, are not kept.
#pragma once

#include "base/units.h"
#include "model/profile.h"

// About how much time one row covers, and so how finely a query can choose.
#define UPLOAD_SLICE (10 * SECOND)

struct sums {
    uint64_t count, weight, bytes;
};

struct upload_entry {
    stack_id stack;
    struct sums sums;
};

struct upload_row {
    int64_t time, duration;
    kind_id kind;
    labels_id labels;
    struct sums sums;
    // Nearly every weight is a multiple of one period, so stores keep only what is left: weight - count * period.
    uint64_t period;
    size_t first_entry, entry_count;
};

struct upload {
    uint64_t id;                    // from its content: an upload met twice counts once
    struct profile *profile;        // has the names, and no samples
    VECTOR(struct upload_row) rows; // in order of time
    VECTOR(struct upload_entry) entries;
    // Of their content, by id, so that a store can know a stack without reading its names. ClickHouse stores them.
    u64_vector frame_hashes, stack_hashes;
};

// Takes the profile, even on failure. Samples without a time are put at the profile's start, which must be known.
MUST_USE struct error *upload_build(struct upload *upload, uint64_t id, struct profile *profile);
void upload_free(struct upload *upload);
// Roughly how many bytes it holds.
size_t upload_memory(const struct upload *upload);

static inline void sums_add(struct sums *total, struct sums more) {
    total->count += more.count;
    total->weight += more.weight;
    total->bytes += more.bytes;
}

static inline uint64_t upload_extra_weight(const struct upload_row *row, const struct upload_entry *entry) {
    return entry->sums.weight - entry->sums.count * row->period;
}
