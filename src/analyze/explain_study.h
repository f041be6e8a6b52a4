// What the rules of `explain` look at: one kind's call tree, with each function classified.
#pragma once

#include "analyze/code.h"
#include "analyze/explain.h"

struct study {
    struct call_tree tree;
    amount total;
    struct code *code;   // by function
    uint8_t *traits;     // by node: those of its function and of all its callers
    stack_id *user_site; // by stack: its innermost frame of the user's own, or ROOT_STACK
    double *weight_of_stack;
};

static inline double study_share(const struct study *study, amount weight) {
    return (double)(weight / study->total);
}

static inline const char *study_kind(const struct study *study) {
    return measure_name(study->tree.profile, study->tree.measure);
}

static inline const char *study_unit(const struct study *study) {
    return measure_unit(study->tree.profile, study->tree.measure);
}

struct inquiry {
    const struct profile *profile;
    const struct explain_options *options;
    struct study *main;
    struct study **studies; // by kind, made on first use
    finding_vector findings;
};

// NULL when the profile has no samples of that kind.
struct study *inquiry_study(struct inquiry *inquiry, kind_id kind);
struct study *inquiry_study_named(struct inquiry *inquiry, const char *kind);
// The samples of running threads: `cpu`, or else the main kind unless that counts waits or bytes. May be NULL.
struct study *inquiry_running(struct inquiry *inquiry);
void inquiry_free_studies(struct inquiry *inquiry);
// Takes over the finding's strings. `function` is of the study's tree, and may be NULL.
void inquiry_report(struct inquiry *inquiry, const struct study *study, const struct function *function,
                    struct finding finding);
// How long the profile lasted, in ns, or 0.
int64_t inquiry_duration(const struct inquiry *inquiry);

// Picks some of a study's samples.
struct filter {
    unsigned traits;                 // stacks that have any of these; 0 for all
    const struct function *function; // stacks that end in this; NULL for all
    bool needs_user_code;
    const char *state; // samples with this `state` label; NULL for all
};

// The function that most of the picked weight is in, or is called from.
struct culprit {
    const struct function *function; // NULL when there is none
    uint32_t line;                   // where most of it is, or 0
    amount weight;
    stack_id stack; // the heaviest stack behind it
};

amount study_weight(const struct study *study, struct filter filter);
struct culprit study_leaf(const struct study *study, struct filter filter);
// The innermost function of the user's own.
struct culprit study_user_code(const struct study *study, struct filter filter);
// The outermost function with one of the filter's traits.
struct culprit study_entry(const struct study *study, struct filter filter);

// Adds "tally (ledger.py) at line 12".
void culprit_describe(struct culprit culprit, struct buffer *out);
// Adds " ← caller ← caller", up to the user's own code or a little way into it.
void study_describe_callers(const struct study *study, stack_id stack, struct buffer *out);
// Adds "12.5% of cpu (1.25 s)".
void study_describe_share(const struct study *study, amount weight, struct buffer *out);
// Adds a sentence on which of the user's functions is behind the filter's samples, and returns that function. With
// none that accounts for a fair part, it adds nothing and returns NULL.
const struct function *study_blame(const struct study *study, struct filter filter, const char *verb,
                                   struct buffer *out);
