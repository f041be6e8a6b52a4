// Opens perf events on the targets: on each of their threads, to be inherited, or else on every CPU.
//
// An event on a thread costs nothing while other programs run, but a large process needs thousands of descriptors.
// Events in cgroup mode are not used: they silence the CPU-wide timers of other profilers.
#pragma once

#include "base/error.h"
#include "target/procfs.h"

#include <linux/perf_event.h>

typedef VECTOR(int) descriptor_vector;

// A software event on the clock that BPF programs use.
struct perf_event_attr perf_attributes(enum perf_sw_ids event);
// Returns a descriptor, or -1 with errno set.
int perf_open(const struct perf_event_attr *attributes, pid_t tid, int cpu);
MUST_USE struct error *perf_check(void);

// Whether there are few enough threads in these processes to give each its own events.
bool perf_can_follow_threads(const pid_vector *pids);

// Calls `attach` once for each thread, going over the processes again until no thread is new. A thread met in a
// `round` after 0 may have inherited events already. `attach` returns 0 or an errno.
MUST_USE struct error *perf_each_thread(const pid_vector *pids, int (*attach)(void *context, pid_t tid, int round),
                                        void *context);

void close_descriptors(descriptor_vector *descriptors);

// The first event on any thread makes the kernel wait for an RCU grace period. This starts that wait early.
void perf_warm_up(void);
