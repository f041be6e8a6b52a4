// CPython's `gc` events, from the best source that the version, the build and the engine have:
//
//   the interpreter's own log   from 3.15 it keeps the times of its last few collections in memory
//   probes                      exact, on the BPF engine, where the build has USDT probes or symbols,
//                               until collections come so often that probes would slow the program
//   watching (gc_watch.h)       anywhere else: exact counts, and pauses to the nearest look
#pragma once

#include "base/map.h"
#include "runtime/python/gc_watch.h"
#include "runtime/runtime.h"

// All zeros is a new one.
struct python_gc {
    bool was_offered_probes, has_probes;
    struct gc_watch *watch;
    bool has_counters;           // false at first for an interpreter that was already running
    struct gc_counters counters; // as last seen
    // The log's running totals, as last seen.
    double logged_seconds[GC_GENERATIONS];
    // The collection that the probes have seen start.
    uint64_t started_ns;
    pid_t collector_tid;
    bool was_due;
    uint64_t paid_until_ns; // when the collections so far would have been paid for, at the rate that probes can afford
};

size_t python_gc_list_probes(struct python_gc *gc, const struct python_image *image, struct probe *probes,
                             size_t capacity);
void python_gc_probe_hit(struct python_gc *gc, struct vm *vm, const struct probe_hit *hit);
void python_gc_poll(struct python_gc *gc, struct vm *vm, const struct python_image *image);
void python_gc_free(struct python_gc *gc);

// The function that runs a collection, as addresses in the process. A stripped build's USDT probe gives it away.
struct walk_range python_gc_find_collector(const struct python_image *image);
