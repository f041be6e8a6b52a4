// `alloc` samples from the memory profile that Go's runtime keeps of itself, read while it runs.
//
// The linker turns that profile off in a program that never reads it. Then wick sets runtime.MemProfileRate, as the
// program itself might, and clears it when the recording ends. Nothing else is written.
#pragma once

#include "base/vector.h"
#include "runtime/runtime.h"

struct go_allocations {
    uint64_t rate_address, buckets_address; // in the process, or 0
    int memory_fd;
    int64_t rate;
    bool has_set_rate;
    uint64_t newest_bucket;
    VECTOR(struct go_bucket) buckets;
    int64_t next_read;
};

// Passes over what was allocated before, unless wick launched the process. The other two do nothing if this fails.
bool go_allocations_start(struct vm *vm, const struct mapping *mapping, struct go_allocations *allocations);
void go_allocations_poll(struct vm *vm, struct go_allocations *allocations);
void go_allocations_finish(struct vm *vm, struct go_allocations *allocations);
