// Bounds the stacks that frequent events cost. Whether an event is kept never depends on the coin of another, and
// a kept one is weighted by the inverse of its chance, so totals stay unbiased.
#pragma once

#include "engine/bpf/kernel/job.h"

enum thinned_stream {
    STREAM_WAITS,
    STREAM_IO,
    STREAM_COUNT,
};

// What has come in one window of time.
struct stream_load {
    uint32_t count;
    uint64_t duration_ns;
};

struct stream_rate {
    uint64_t window;
    struct stream_load current;
    struct stream_load previous;
};

MAP(rates, PERCPU_ARRAY, 0, STREAM_COUNT, uint32_t, struct stream_rate);

#define RATE_WINDOW_BITS 26 // 67 ms
#define EXACT_PER_WINDOW 256
#define KEPT_PER_WINDOW 32

WALK_INLINE struct stream_rate *stream_rate(uint32_t stream, uint64_t now) {
    struct stream_rate *rate = bpf_map_lookup_elem(&rates, &stream);
    uint64_t window = now >> RATE_WINDOW_BITS;
    if (rate && window != rate->window) {
        rate->previous = window == rate->window + 1 ? rate->current : (struct stream_load){0};
        rate->current = (struct stream_load){0};
        rate->window = window;
    }
    return rate;
}

WALK_INLINE uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

// Counts an event, and returns N where one in N should be kept: 1 up to about 3,800 events a second on a CPU,
// and beyond that enough to keep about 500.
WALK_INLINE uint32_t thinning_scale(uint32_t stream, uint64_t now) {
    struct stream_rate *rate = stream_rate(stream, now);
    if (!rate)
        return 1;
    uint64_t busiest = larger(++rate->current.count, rate->previous.count);
    return busiest <= EXACT_PER_WINDOW ? 1 : busiest / KEPT_PER_WINDOW;
}

// Lowers `scale` for an event that is large: one of size `certain` is always kept, and a smaller one in proportion.
WALK_INLINE uint32_t scale_for_size(uint32_t scale, uint64_t size, uint64_t certain) {
    uint64_t by_size = certain / (size + 1) + 1;
    return by_size < scale ? by_size : scale;
}

// The same for a long event, where "long" is such that this too keeps about 500 a second.
WALK_INLINE uint32_t scale_for_duration(uint32_t scale, uint32_t stream, uint64_t now, uint64_t duration_ns) {
    const uint64_t window_ns = 1ULL << RATE_WINDOW_BITS;
    struct stream_rate *rate = scale > 1 ? stream_rate(stream, now) : 0;
    if (!rate)
        return scale;
    uint64_t certain_ns = larger(rate->current.duration_ns, rate->previous.duration_ns) / KEPT_PER_WINDOW;
    rate->current.duration_ns += duration_ns < window_ns ? duration_ns : window_ns;
    return scale_for_size(scale, duration_ns, larger(certain_ns, window_ns / KEPT_PER_WINDOW));
}

WALK_INLINE bool one_in(uint32_t scale) {
    return scale <= 1 || bpf_get_prandom_u32() % scale == 0;
}
