// Turns raw stacks into the model's stacks.
//
// Three caches make the usual sample a few hash look-ups, whatever its depth:
//   callers   everything above the leaf frame, by one hash of its raw bytes -> a stack
//   managed   one raw frame of one process -> frames, for as long as its runtime allows
//   native    an address in one object -> frames, for all processes
// Their keys are 64-bit hashes that are not compared further.
#pragma once

#include "engine/engine.h"
#include "target/target.h"

// A run of frame ids in `pool`, innermost first.
struct cached_names {
    uint32_t first;
    uint16_t count, capacity;
    uint32_t consumed; // raw frames that it stands for
    int64_t until;     // it holds in turns of the loop that begin no later
};

struct cached_callers {
    uint64_t key;
    int64_t until;
    stack_id stack;
};

struct namer {
    struct profile *profile;
    int64_t now;          // when this turn of the recorder's loop began
    int64_t unsettled_at; // when a runtime was last new, or last failed to name a frame
    uint64_t last_scope;
    uint64_t first_valid_scope;
    struct cached_callers *callers;
    struct map by_key; // -> index in `entries`, for the managed and the native cache
    VECTOR(struct cached_names) entries;
    u32_vector pool;
    struct map kernel_frames;
    struct engine *engine; // names the kernel's addresses; borrowed
    u32_vector path;
};

// What a process's cache keys are made from. It changes when its addresses change their meaning. Starts as zero.
struct name_scope {
    uint64_t id;
    uint32_t epoch;
    stack_id root;
};

// Starts, or starts again with empty caches, on `profile`.
void namer_reset(struct namer *namer, struct profile *profile);
void namer_free(struct namer *namer);

struct raw_stack {
    const struct walk_frame *frames; // leaf first
    size_t count;
    enum walk_end end;
    uint64_t time;
};

// The stack from the process's name to the leaf.
stack_id namer_user_stack(struct namer *namer, struct target *target, struct name_scope *scope,
                          const struct raw_stack *raw);
// `stack` with kernel frames, given leaf first, on top.
stack_id namer_push_kernel(struct namer *namer, stack_id stack, const uint64_t *addresses, size_t count);
// How many of those, from the leaf, belong to wick's own tracepoint.
size_t namer_count_tracing_frames(struct namer *namer, const uint64_t *addresses, size_t count);
frame_id namer_add_frame(struct namer *namer, const struct named_frame *named);
