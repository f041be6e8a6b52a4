// The CPU-clock events whose interrupts run the sampling program.
#pragma once

#include "engine/bpf/perf.h"

struct timers {
    int program;
    uint64_t period_ns;
    bool has_twins; // some thread may have two
    descriptor_vector events;
    unsigned openings;
    // For timers_miss_too_much().
    uint64_t births;
    uint64_t samples;
    uint64_t shortfall;
};

uint64_t timer_period(unsigned frequency);

// Each replaces the timers that were open. A thread's timer is inherited by the threads and processes that it starts.
MUST_USE struct error *timers_open_on_threads(struct timers *timers, const pid_vector *pids, unsigned frequency);
MUST_USE struct error *timers_open_on_cpus(struct timers *timers, unsigned frequency);

// A thread's own timer first fires a whole period after its birth, so each new thread misses half a sample on average,
// and a very short one is never seen. Given both totals so far, says whether that has grown into a bias.
bool timers_miss_too_much(struct timers *timers, uint64_t births, uint64_t samples);

void timers_close(struct timers *timers);
