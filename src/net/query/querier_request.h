// A call of Pyroscope's QuerierService, and its names for wick's kinds and labels.
#pragma once

#include "model/measure.h"
#include "store/store.h"

// Where a call has each part, as a field number, or 0. The end of the range follows its start.
struct querier_fields {
    uint32_t start, selectors, type, name, label_names, step, limit, format;
    uint32_t unsupported; // a bit for each field whose neglect would give a wrong answer
};

// Its text is in `arena`.
struct querier_request {
    struct store *store;
    struct arena *arena;
    int64_t since, until, step;
    text_vector selectors;   // alternatives
    text_vector label_names; // in wick's terms
    const char *type, *name;
    int64_t limit;
    uint64_t format;
};

MUST_USE struct error *querier_request_read(struct querier_request *request, const struct querier_fields *fields,
                                            struct str message);
void querier_request_free(struct querier_request *request);
// Runs `query`, which says how to group, over the request's range, selectors and type.
MUST_USE struct error *querier_select(const struct querier_request *request, struct store_query query,
                                      struct profile **profile, struct measure *measure);

// One of a kind's two profile types, such as process_cpu:cpu:nanoseconds:cpu:nanoseconds.
enum {
    PROFILE_TYPE_PARTS = 5
};
struct profile_type {
    const char *parts[PROFILE_TYPE_PARTS];
};

// False for the count of a kind whose weight is its count.
bool profile_type_of(const struct profile *profile, struct measure measure, struct profile_type *type);
void profile_type_id(const struct profile_type *type, struct buffer *out);
const char *pyroscope_label_name(const char *key);
