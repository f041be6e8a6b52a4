// Learns of execs and executable mappings from perf's side-band records, which name a file even if the process that
// mapped it is gone by the time that they are read.
#pragma once

#include "engine/bpf/perf.h"
#include "engine/engine.h"

struct sideband_buffer {
    int event;
    int cpu;
    struct perf_event_mmap_page *page;
};

struct sideband_change {
    struct process_event event; // PROCESS_EXECED or PROCESS_MAPPED
    uint64_t arrival;
    char *text; // what the event's name or path points to
};

struct sideband {
    VECTOR(struct sideband_buffer) buffers;
    descriptor_vector events;
    VECTOR(struct sideband_change) changes; // by time
    size_t taken;
    uint64_t arrivals;
    uint64_t births; // of threads and processes
    bool has_lost;   // some records were; the caller clears this
};

// With NULL for `pids` it hears of every process.
MUST_USE struct error *sideband_open(struct sideband *sideband, const pid_vector *pids);
// Changes from the events of the targets' threads to one on each CPU.
MUST_USE struct error *sideband_hear_all(struct sideband *sideband);
// Moves what the kernel has written into the queue.
void sideband_collect(struct sideband *sideband);
// The oldest change in the queue that is no later than `time_ns`, or NULL. It lasts until the next collect.
const struct process_event *sideband_take(struct sideband *sideband, uint64_t time_ns);
bool sideband_is_empty(const struct sideband *sideband);
void sideband_close(struct sideband *sideband);
