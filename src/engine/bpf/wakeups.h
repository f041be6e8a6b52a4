// One descriptor that becomes readable when any of the kernel's buffers asks for attention. In a storm of forks or
// mappings it falls silent for a few milliseconds at a time, so that the work is done in batches.
#pragma once

#include "base/error.h"

struct wakeups {
    int descriptor; // holds `sources`, unless that is muted
    int sources;
    bool is_muted;
    unsigned foreign_run;
    uint64_t paid_until_ns;
};

enum wakeup_worth {
    WAKEUP_NONE,
    WAKEUP_USEFUL,
    WAKEUP_FOREIGN, // events on the CPUs tell of every process, and this time of no target
};

MUST_USE struct error *wakeups_open(struct wakeups *wakeups);
MUST_USE struct error *wakeups_add(struct wakeups *wakeups, int source);
// Call it before reading the buffers. Returns whether any has asked since the last call.
bool wakeups_acknowledge(const struct wakeups *wakeups);
// Call it after reading them. Returns when to come back unasked, or 0.
uint64_t wakeups_pace(struct wakeups *wakeups, uint64_t now, enum wakeup_worth worth);
void wakeups_close(struct wakeups *wakeups);
