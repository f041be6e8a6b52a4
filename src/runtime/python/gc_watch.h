// Times an interpreter's collections from outside, at no cost to it, by reading its `collecting` flag and its
// counters every few milliseconds. One thread does that for all the watched processes that are using a CPU.
#pragma once

#include "base/vector.h"
#include "runtime/python/layout.h"
#include "walk/process.h"

enum {
    GC_GENERATIONS = 3
};

// CPython's `generation_stats`, to 3.14.
struct gc_counters {
    struct {
        int64_t collections, collected, uncollectable;
    } generations[GC_GENERATIONS];
};

// `count` collections of one generation that ended between two looks.
struct gc_sighting {
    uint64_t time_ns, duration_ns;
    unsigned generation;
    int64_t count, collected;
};

typedef VECTOR(struct gc_sighting) gc_sighting_vector;

struct gc_watch;

// `address` is that of the counters. Collections since `known` are reported, or without it those from now on.
// After its first seconds, the thread looks less often than it would like if it takes over `budget` of a core.
struct gc_watch *gc_watch_start(pid_t pid, uint64_t address, const struct gc_counters *known, double budget);
// Hands over what was seen. It also keeps the watch awake, and tells it a thread to read through.
void gc_watch_take(struct gc_watch *watch, pid_t live_tid, gc_sighting_vector *sightings);
// Accepts NULL. The thread ends with the last watch.
void gc_watch_stop(struct gc_watch *watch);
