// `gc` events from the record of recent collections that Go's runtime keeps for runtime.ReadMemStats.
// Reading it costs the process nothing and needs no probe, but a collection in its last 100 ms may go unseen.
#pragma once

#include "runtime/runtime.h"

struct go_collections {
    uint64_t address; // of `memstats.pause_ns` in the process, or 0
    uint32_t count, forced_count;
};

// Passes over the collections that have already happened.
void go_collections_skip(const struct process *process, struct go_collections *collections);
void go_collections_poll(struct vm *vm, struct go_collections *collections);
