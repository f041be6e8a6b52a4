// Decides which kinds a pprof file holds. Each of its samples has one value for each sample type, a column; a column
// that counts (samples, alloc_objects) and the one that weighs the same thing (cpu, alloc_space) make one kind.
#pragma once

#include "format/pprof_tables.h"

#define NO_COLUMN SIZE_MAX

struct pprof_kind {
    kind_id kind;
    size_t weight_column;
    size_t count_column, bytes_column; // or NO_COLUMN
    uint64_t factor;                   // of the weight
    uint64_t period;                   // the weight of one sample, in the column's own unit; 0 if unknown
    bool shares_counter;               // with an earlier kind
};

typedef VECTOR(struct pprof_kind) pprof_kinds;

// Adds the kinds to the profile, and sets its default. `wanted` may be NULL; when it names a single column, such as
// "alloc_objects", that column also becomes a kind.
MUST_USE struct error *pprof_choose_kinds(struct pprof_tables *tables, const char *wanted, struct profile *profile,
                                          pprof_kinds *kinds);
