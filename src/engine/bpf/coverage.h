// Where the perf events go: on the targets' threads, which leaves the rest of the machine alone, or on every CPU,
// which suits short threads and frequent switches. Events that have moved to the CPUs stay there.
#pragma once

#include "engine/bpf/delivery.h"
#include "engine/bpf/timers.h"

struct coverage {
    struct timers timers;
    unsigned frequency;
    unsigned cpus;
    bool hears_all;  // the side-band events, for mappings and execs, are on the CPUs
    bool times_cpus; // the timers are
    struct switch_allowance sideband_switches, timer_switches;
};

MUST_USE struct error *coverage_open_sideband(struct coverage *coverage, struct delivery *delivery);
// Replaces the timers that were open, at the current `frequency`.
MUST_USE struct error *coverage_open_timers(struct coverage *coverage, struct delivery *delivery);
// Moves either kind to the CPUs if what has been delivered calls for it.
MUST_USE struct error *coverage_reconsider(struct coverage *coverage, struct delivery *delivery, uint64_t now);
