// Snapshots: windows copied out of a ring into its snapshots/ folder, where the ring's limits do not reach.
#pragma once

#include "store/ring_writer.h"

struct snapshot_limits {
    int64_t window;
    uint64_t max_size; // of all snapshots together; the oldest make room
};

// `reason` becomes part of the file's name. The caller frees `path`.
MUST_USE struct error *ring_snapshot(const struct ring_writer *ring, struct snapshot_limits limits, const char *reason,
                                     char **path);
