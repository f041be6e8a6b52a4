// One descriptor that becomes readable when any of the kernel's buffers asks for attention. In a storm of forks or
// mappings it falls silent for a few milliseconds at a time, so that the work is done in batches.
#pragma once

#include "base/error.h"

struct wakeups {
    int descriptor; // holds `sources`, unless that is muted
    int sources;
    bool is_muted;
    unsigned foreign_run;
    uint64_t target_news_ns;
    uint64_t paid_until_ns;
};

// What one reading of the buffers found.
struct wakeup {
    bool was_asked;       // see wakeups_acknowledge()
    bool has_target_news; // a target started, ended or mapped code
    bool has_other_news;  // some process did; events on the CPUs tell of all
};

MUST_USE struct error *wakeups_open(struct wakeups *wakeups);
MUST_USE struct error *wakeups_add(struct wakeups *wakeups, int source);
// Call it before reading the buffers. Returns whether one is still asking; perf's stop as soon as they are polled.
bool wakeups_acknowledge(const struct wakeups *wakeups);
// Call it after reading them. Returns when to come back unasked, or 0.
uint64_t wakeups_pace(struct wakeups *wakeups, uint64_t now, struct wakeup wakeup);
void wakeups_close(struct wakeups *wakeups);
