// A source of samples beside the engine, such as allocations that are sampled inside the target.
// A feed is one `struct feed_type` and one row in feeds.c. Its hooks run on the recorder's thread and may be NULL.
#pragma once

#include "engine/engine.h"
#include "runtime/runtime.h"

struct recorder;

struct feed {
    struct recorder *recorder;
    kind_set kinds; // of the whole recording
    uint64_t alloc_period;
    void *state;    // the feed's own
    int descriptor; // set it to be polled as soon as it is readable; -1 at first
};

struct feed_type {
    kind_set kinds; // it is used when any of these is recorded
    // Before the runtimes' own prepare_launch. `plan` is NULL when wick attaches instead of launching.
    struct error *(*open)(struct feed *feed, struct launch_plan *plan);
    // At every turn of the loop, after the engine's poll.
    void (*poll)(struct feed *feed);
    // A process has exited or called exec, or the recording is over. Its mappings are still those that it had.
    void (*finish_process)(struct feed *feed, struct process *process);
    void (*close)(struct feed *feed);
};

// Finishes a sample's walk if it has a remainder, and names it now, under `leaf` (or NULL), such as a type.
// The stack stays valid for this turn, and for good when `heap` is recorded. `process` is one of the recorder's.
stack_id recorder_name_stack(struct recorder *recorder, struct process *process, const struct raw_sample *sample,
                             const struct named_frame *leaf);

// Adds a sample with a stack from recorder_name_stack(). The sample's own frames are not looked at.
void recorder_add_sample(struct recorder *recorder, struct process *process, const struct raw_sample *sample,
                         stack_id stack);

// The same words are shown once a recording.
void recorder_warn(struct recorder *recorder, const char *message);
