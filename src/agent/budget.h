// Keeps a recording's cost within a share of the CPU time that it profiles, by moving the rate.
//
// The share is taken of at least one core: an idle machine would otherwise make any cost look large.
#pragma once

#include "record/recorder.h"

enum {
    BUDGET_READINGS = 3,
    BUDGET_LOWEST_FREQUENCY = 5,
};

// Set `limit` and `full_frequency`; the rest starts as zero.
struct budget {
    double limit; // percent; 0 for none
    unsigned full_frequency;
    struct recorder_progress previous;
    double readings[BUDGET_READINGS]; // percent, for the last seconds at this rate
    size_t reading_count;
    int64_t cost, profiled; // ns since the last report
    int64_t reported_at;
};

// Takes a reading, about once a second. Returns the rate to sample at from now on.
unsigned budget_update(struct budget *budget, const struct recorder_progress *progress);

// Puts the cost since the last report into the profile, as an `overhead` event. Unless `is_due`, only every so often.
void budget_report(struct budget *budget, struct profile *profile, unsigned frequency, bool is_due);
