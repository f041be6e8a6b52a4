// Samples allocations inside a target. Every file in this folder goes into one small library, which wick preloads
// into a command when `alloc` or `heap` is asked for.
//
// The library must load into any glibc or musl program, so it links to nothing and calls only what both C libraries
// have always had. Symbols are hidden unless marked INJECT_EXPORT. Nothing here allocates, locks or changes errno.
#pragma once

#include "inject/channel.h"

#include <stdbool.h>

#define INJECT_EXPORT __attribute__((visibility("default")))
#define INJECT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

// Joins the recording if need be. NULL when there is none, or it is over.
struct channel *sampler_channel(void);

// Bytes left before this thread's next sample. The gaps are exponential, so every byte has the same chance.
extern INJECT_THREAD_LOCAL int64_t sampler_countdown;

// An allocation of this size or more is always sampled, and then stands for exactly itself.
extern size_t sampler_certain_size __attribute__((visibility("hidden")));

// Counts an allocation. When it returns true, make the allocation and call sampler_take().
static inline bool sampler_is_due(size_t size) {
    if (__builtin_expect(size >= sampler_certain_size, 0))
        return sampler_countdown < INT64_MAX / 2; // not paused
    return __builtin_expect((sampler_countdown -= (int64_t)size) < 0, 0);
}

// Starts the next countdown and sends the allocation, unless `address` is NULL. `type` may be NULL.
void sampler_take(size_t size, const void *address, const char *type);

// Sends, with this thread's stack, an allocation that a VM has sampled itself: see widening.h. `id` stands for
// it in sampler_forget(): its address, or any other number below 2^48 that no live allocation has; or 0.
void sampler_send(size_t size, uint64_t id, const char *type, uint32_t widening);

// Put these around a call to an allocator that may itself call malloc(), so that its bytes count once.
static inline int64_t sampler_pause(void) {
    int64_t countdown = sampler_countdown;
    sampler_countdown = INT64_MAX;
    return countdown;
}

static inline void sampler_resume(int64_t countdown) {
    sampler_countdown = countdown;
}

// Resumes, and counts the allocation that was made meanwhile. Returns `address`.
static inline void *sampler_count(int64_t countdown, void *address, size_t size) {
    sampler_resume(countdown);
    if (address && sampler_is_due(size))
        sampler_take(size, address, NULL);
    return address;
}

// How many of this process's sampled allocations each bucket of the live set holds. NULL unless `heap` is recorded.
extern _Atomic uint8_t *sampler_live_counts __attribute__((visibility("hidden")));

static inline uint32_t sampler_bucket(uint64_t id) {
    return (uint32_t)(id * 0x9e3779b97f4a7c15U >> 32) / (UINT32_MAX / LIVE_BUCKETS + 1);
}

void sampler_forget_slowly(uint64_t id);

static inline bool sampler_may_be_live(uint64_t id) {
    _Atomic uint8_t *counts = sampler_live_counts;
    return __builtin_expect(counts && atomic_load_explicit(&counts[sampler_bucket(id)], memory_order_relaxed), 0);
}

// Call before freeing anything that may have been sampled.
static inline void sampler_forget(uint64_t id) {
    if (sampler_may_be_live(id))
        sampler_forget_slowly(id);
}

// Ignores every later free: for a VM that is about to tear its heap down.
void sampler_freeze_heap(void);

// Waits, for a second at most, until wick has read what was sent. It is called at exit; a VM calls it before it
// frees what its frames are named from.
void sampler_flush(void);

// A runtime whose step reads changing memory beside the stack defines one of the hooks below. It is called for every
// sample, malloc's too, and returns whether that runtime is in this process; if so the walk is not `is_late`.
// The walk reads the copies where it has them, and the live process elsewhere.
struct capture;

// Adds readable memory to the sample. Returns false when there is no more room.
bool capture_add(struct capture *capture, const void *address, size_t size);

// A hook is called twice, to measure and then to copy.
__attribute__((weak, visibility("hidden"))) bool capture_python(struct capture *capture);
__attribute__((weak, visibility("hidden"))) bool capture_hotspot(struct capture *capture);
