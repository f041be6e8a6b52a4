// The CPU-clock events whose interrupts run the sampling program.
#pragma once

#include "engine/bpf/perf.h"

struct timers {
    int program;
    uint64_t period_ns;
    bool has_twins; // some thread may have two
    descriptor_vector events;
};

uint64_t timer_period(unsigned frequency);

// Each replaces the timers that were open. A thread's timer is inherited by the threads and processes that it starts.
MUST_USE struct error *timers_open_on_threads(struct timers *timers, const pid_vector *pids, unsigned frequency);
MUST_USE struct error *timers_open_on_cpus(struct timers *timers, unsigned frequency);

void timers_close(struct timers *timers);
