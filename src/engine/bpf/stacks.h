// Makes a sample's thread and stack from a record, doing in user space what the kernel could not.
#pragma once

#include "engine/bpf/images.h"
#include "engine/engine.h"

// A sample points into its record or into this, until the next call.
struct stack_space {
    uint64_t kernel[MAX_KERNEL_FRAMES];
    struct walk_frame frames[WALK_MAX_FRAMES];
};

struct raw_sample stack_unpack(struct stack_space *space, struct images *images, struct image *image,
                               const struct bpf_stack_record *record);

// A blocked thread's stack holds still, so it can be read from outside.
struct raw_sample stack_walk_sleeper(struct stack_space *space, struct process *process,
                                     const struct bpf_sleeper_record *record);
