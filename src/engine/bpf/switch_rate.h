// Notices when the targets leave and take the CPU so often that perf events of their own would slow them. The kernel
// stops and starts a thread's events at each switch, while events on the CPUs cost a switch nothing.
#pragma once

#include "base/map.h"

#include <sys/types.h>

// Both start as all zeros.
struct switch_count {
    struct map by_thread; // the kernel's count at the thread's last sample
    uint64_t total;
};

struct switch_allowance {
    uint64_t counted;
    uint64_t excess; // switches, less those that have been allowed for
    uint64_t checked_ns;
};

// `so_far` is how often the thread has been switched out since its birth.
void switch_count_note_thread(struct switch_count *count, pid_t tid, uint64_t so_far);
void switch_count_free(struct switch_count *count);

// Whether they have come faster than `per_second` for more than a moment.
bool switches_exceed(const struct switch_count *count, struct switch_allowance *allowance, uint64_t now_ns,
                     double per_second);
