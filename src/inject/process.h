// This process's place in the recording.
#pragma once

#include "inject/sampler.h"

// The kernel clears it in a forked child, which therefore starts afresh and leaves its parent's allocations alone.
struct process_state {
    _Atomic uint8_t live_counts[LIVE_BUCKETS];
    _Atomic uint32_t number; // among the processes that have joined, from 1
    int32_t pid;
    _Atomic bool has_sent;
};

// Only after sampler_channel() has given a channel.
struct process_state *process_state(struct channel *channel);

// Puts an allocation into the live set, and notes where in the sample.
void live_set_add(struct channel *channel, uint64_t id, struct channel_sample *sample);

void ring_doorbell(struct channel *channel);
uint64_t monotonic_ns(void);
