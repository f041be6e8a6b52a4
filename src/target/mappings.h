// Keeps a process's executable mappings current, and opens the objects behind them.
#pragma once

#include "base/error.h"
#include "object/object.h"
#include "runtime/process.h"

// What an update did. Each implies those before it.
enum mappings_change {
    MAPPINGS_SAME,
    MAPPINGS_GREW,       // only by JIT code
    MAPPINGS_NEW_OBJECT, // a runtime may have arrived
    MAPPINGS_REPLACED,   // an address no longer means what it did
};

struct mapping_context {
    struct object_store *store;
    void *warn_context;
    void (*warn)(void *context, const char *message); // about a file that cannot be read
    struct object *vdso;                              // opened on first use, and freed with the store
};

// Takes in one mapping that the kernel reported, over whatever was there. Its `path` is copied, and its `object`,
// `bias` and `is_jit` are worked out. This works for a process that has gone, as long as the file has not.
enum mappings_change mappings_add(struct mapping_context *context, struct process *process,
                                  const struct mapping *reported);

// Takes in all of /proc/PID/maps. What has been unmapped stays until it is overlaid, for samples still on their way.
// With `only_gaps`, so does everything else that is known: /proc tells of now, and samples in hand are older.
enum mappings_change mappings_read(struct mapping_context *context, struct process *process, bool only_gaps);

void mappings_copy(struct process *child, const struct process *parent);
void mappings_clear(struct process *process);
