// wick's end of the channel from the processes whose allocations are sampled (inject/channel.h).
#pragma once

#include "base/error.h"
#include "inject/channel.h"
#include "runtime/launch.h"

#include <pthread.h>

struct alloc_channel {
    struct channel *shared;
    int wake_fd; // readable when a target has rung the doorbell
    pthread_t listener;
    _Atomic bool is_closing;
};

struct alloc_request {
    uint64_t period;
    bool is_period_fixed;
    bool wants_heap;
};

// Makes the shared memory, and has the command load the library that finds it.
MUST_USE struct error *alloc_channel_open(struct alloc_channel *channel, struct launch_plan *plan,
                                          struct alloc_request request);
void alloc_channel_close(struct alloc_channel *channel);

// Hands over each ready slot, whose bytes the target can still change. It is freed if `take` returns true.
void alloc_channel_visit(struct alloc_channel *channel, bool (*take)(void *context, const void *slot, size_t size),
                         void *context);
// Visits every slot, and then lets the targets that wait for that go on.
void alloc_channel_drain(struct alloc_channel *channel, bool (*take)(void *context, const void *slot, size_t size),
                         void *context);
