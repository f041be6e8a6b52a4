// Compares two profiles function by function, and tells real changes from sampling noise.
#pragma once

#include "model/call_tree.h"

// A weight, and how many samples it rests on.
struct tally {
    amount weight;
    amount samples;
};

// What decides whether a change between two tallies is significant.
struct noise_test {
    amount scale;                   // the earlier side's weights are multiplied by this
    double threshold;               // in standard errors
    amount before_unit, after_unit; // what one sample typically weighs
};

bool noise_test_passes(const struct noise_test *test, struct tally before, struct tally after);

struct diff_side {
    const struct profile *profile;
    struct measure measure;
};

struct diff_row {
    const struct function *function;
    const struct profile *profile;    // the one that `function` belongs to
    amount before, after;             // self; `before` is scaled
    amount before_total, after_total; // with callees, likewise
    bool is_significant;
};

// Borrows from both profiles.
struct diff {
    struct call_tree before, after;
    struct noise_test test;
    amount before_total, after_total; // `before_total` is scaled
    VECTOR(struct diff_row) rows;     // the largest change first
};

struct diff_options {
    bool keep_lines;
    bool normalize;    // scale the earlier side to the later one's total
    amount scale;      // otherwise by this, unless it is 0
    bool with_callers; // also list functions that cost nothing themselves
};

// Either side may have no samples. Both measures must have the same unit.
void diff_build(struct diff *diff, struct diff_side before, struct diff_side after, struct diff_options options);
void diff_free(struct diff *diff);
#define AUTO_DIFF CLEANUP(diff_free)

// The row with the largest significant rise, or NULL.
const struct diff_row *diff_worst_rise(const struct diff *diff);
// Those of whichever side has samples.
const char *diff_kind(const struct diff *diff);
const char *diff_unit(const struct diff *diff);
