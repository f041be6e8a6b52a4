// What a sampled allocation stands for.
#pragma once

#include <math.h>
#include <stdint.h>

struct alloc_weight {
    uint64_t bytes, objects;
};

// When samples fall a mean of `period` bytes apart, at random, an allocation is hit with a chance of
// 1 - e^(-size / period). Dividing by that chance leaves no bias, for small allocations or for large ones.
// A `period` of 0 says that it was certain to be hit.
static inline struct alloc_weight alloc_weight_of(uint64_t size, uint64_t period, uint64_t samples) {
    const double most = 1e18;
    double bytes = size ? (double)size : 1;
    double objects = (double)samples / (period ? -expm1(-bytes / (double)period) : 1);
    return (struct alloc_weight){(uint64_t)fmin(objects * bytes + 0.5, most), (uint64_t)fmin(objects + 0.5, most)};
}
