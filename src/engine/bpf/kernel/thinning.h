// Bounds the stacks that frequent events cost. Whether an event is kept never depends on the coin of another, and
// a kept one is weighted by the inverse of its chance, so totals stay unbiased.
#pragma once

#include "engine/bpf/kernel/job.h"

enum thinned_stream {
    STREAM_WAITS,
    STREAM_IO,
    STREAM_COUNT,
};

struct stream_rate {
    uint64_t window;
    uint32_t count;
    uint32_t previous_count;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, STREAM_COUNT);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct stream_rate));
} rates SEC(".maps");

#define RATE_WINDOW_BITS 26 // 67 ms
#define EXACT_PER_WINDOW 256
#define KEPT_PER_WINDOW 48

// Counts an event, and returns N where one in N should be kept: 1 up to about 3,800 events a second on a CPU,
// and beyond that enough to keep about 700.
WALK_INLINE uint32_t thinning_scale(uint32_t stream, uint64_t now) {
    struct stream_rate *rate = bpf_map_lookup_elem(&rates, &stream);
    if (!rate)
        return 1;
    uint64_t window = now >> RATE_WINDOW_BITS;
    if (window != rate->window) {
        rate->previous_count = window == rate->window + 1 ? rate->count : 0;
        rate->count = 0;
        rate->window = window;
    }
    rate->count++;
    uint32_t busiest = rate->count > rate->previous_count ? rate->count : rate->previous_count;
    return busiest <= EXACT_PER_WINDOW ? 1 : busiest / KEPT_PER_WINDOW;
}

WALK_INLINE bool one_in(uint32_t scale) {
    return scale <= 1 || bpf_get_prandom_u32() % scale == 0;
}
