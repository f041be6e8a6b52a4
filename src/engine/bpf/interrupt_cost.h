// A BPF program can time its own work, but not the interrupt or breakpoint that runs it.
#pragma once

#include <stdint.h>

// An estimate of that time.
uint64_t interrupt_cost_ns(void);
