// What is asked of a store, and the profile that a store builds as its answer.
#pragma once

#include "store/upload.h"

// A label that a row lacks has the value "".
struct label_matcher {
    const char *key;
    const char *value;
    bool is_regex; // it must match the whole value
    bool is_negated;
};

enum query_labels {
    KEEP_LISTED_LABELS,
    KEEP_ALL_LABELS,
    KEEP_EACH_LABEL, // a row counts once for each of its labels, with that label alone; not with stacks
};

// Borrows its strings.
struct store_query {
    int64_t since, until; // rows that start in [since, until)
    const char *kind;     // NULL for all
    VECTOR(struct label_matcher) matchers;

    // Rows are added up, apart from what these tell apart. Kinds always stay apart.
    bool with_stacks;
    int64_t step; // slots of time, counted from `since`; 0 for one slot
    enum query_labels labels;
    text_vector listed_labels;
};

enum {
    STORE_MOST_SLOTS = 1 << 16
};

// Everything, added up.
#define STORE_QUERY_ALL ((struct store_query){.until = INT64_MAX})
// Values of one key are alternatives, as on the command line. `value` is borrowed, and other text goes in `arena`.
void store_query_add_label(struct store_query *query, struct arena *arena, struct str key, const char *value);
void store_query_free(struct store_query *query);
#define AUTO_STORE_QUERY CLEANUP(store_query_free)

struct answer_key {
    uint32_t slot;
    kind_id kind;
    labels_id labels;
    stack_id stack;
};

struct answer_sum {
    struct answer_key key;
    struct sums sums;
};

// Stores put names, and the rows' range of time, straight into the profile.
struct answer {
    const struct store_query *query;
    struct profile *profile;
    int64_t since; // the query's, or the store's cutoff if that is later
    struct id_index index;
    VECTOR(struct answer_sum) sums;
};

// Fails once the answer is too large to be of use.
MUST_USE struct error *answer_add(struct answer *answer, struct answer_key key, struct sums sums);
// Turns the sums into samples, which have a time only if the query has a step.
void answer_finish(struct answer *answer);
void answer_free(struct answer *answer);
