// One descriptor that becomes readable when any of the kernel's buffers asks for attention. In a storm of forks or
// mappings it falls silent for a few milliseconds at a time, so that the work is done in batches.
#pragma once

#include "base/error.h"

struct wakeups {
    int descriptor; // holds `sources`, unless that is muted
    int sources;
    bool is_muted;
    uint64_t paid_until_ns;
};

MUST_USE struct error *wakeups_open(struct wakeups *wakeups);
MUST_USE struct error *wakeups_add(struct wakeups *wakeups, int source);
// Call it before reading the buffers. Returns when to come back unasked, or 0.
uint64_t wakeups_acknowledge(struct wakeups *wakeups, uint64_t now);
void wakeups_close(struct wakeups *wakeups);
