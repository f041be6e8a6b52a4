// Spaces a VM's allocation samples further apart while they come so fast that they would slow it. The period is the
// channel's times 2^widening. Each sample says which was in force, so weights stay without bias.
#pragma once

#include <stdint.h>

// Counts a sample, from any thread, and returns the widening that should hold from now on.
uint32_t widening_after_sample(uint64_t now_ns);
