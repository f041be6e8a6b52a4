// A pprof message taken apart, with its locations turned into frames. Its fields may come in any order, so samples
// can be read only after this.
#pragma once

#include "format/pprof_schema.h"
#include "model/profile.h"

typedef VECTOR(struct str) str_vector;

struct pprof_location {
    uint32_t first_frame, frame_count; // in `frames`, leaf first
};

// Borrows from the message.
struct pprof_tables {
    uint64_t numbers[PPROF_FIELDS];
    struct str period_type;
    str_vector sample_types, strings;
    VECTOR(struct pprof_location) locations;
    struct map location_of_id;
    u32_vector frames;
    bool has_bad_string;
};

MUST_USE struct error *pprof_tables_read(struct pprof_tables *tables, struct str message, struct profile *profile);
void pprof_tables_free(struct pprof_tables *tables);
// An index out of range gives "" and sets `has_bad_string`.
struct str pprof_string(struct pprof_tables *tables, uint64_t index);
// NULL when there is none. Ids nearly always count from 1, but they need not.
static inline const struct pprof_location *pprof_location(const struct pprof_tables *tables, uint64_t id) {
    if (!tables->location_of_id.count)
        return id - 1 < tables->locations.count ? &tables->locations.items[id - 1] : NULL;
    const uint64_t *position = map_find(&tables->location_of_id, id);
    return position ? &tables->locations.items[*position] : NULL;
}
