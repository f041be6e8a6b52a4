// Notices when the targets leave and take the CPU so often that perf events of their own would slow them.
//
// The kernel stops and starts a thread's events at each switch. With a timer among them that takes about 5 µs in a
// virtual machine, while events on the CPUs cost a switch nothing.
#pragma once

#include "base/map.h"

#include <sys/types.h>

// All zeros to start with.
struct switch_rate {
    struct map by_thread; // the kernel's count at the thread's last sample
    uint64_t excess;      // switches, less those that have been allowed for
    uint64_t checked_ns;
};

// `total` is how often the thread has been switched out since its birth.
void switch_rate_note_thread(struct switch_rate *rate, pid_t tid, uint64_t total);

static inline void switch_rate_add(struct switch_rate *rate, uint64_t switches) {
    rate->excess += switches;
}

// Whether they have cost more, for more than a moment, than a timer of that frequency on every CPU would.
bool switch_rate_is_high(struct switch_rate *rate, uint64_t now_ns, unsigned frequency, unsigned cpus);

void switch_rate_free(struct switch_rate *rate);
