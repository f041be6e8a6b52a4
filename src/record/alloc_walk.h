// Walks the stack that a target copied when it sampled an allocation.
#pragma once

#include "base/cursor.h"
#include "inject/channel.h"
#include "record/read_memo.h"
#include "walk/frame.h"

// `pieces` is the rest of the sample's slot, and `frames` has room for WALK_MAX_FRAMES.
enum walk_end alloc_walk(const struct process *process, struct read_memo *memo, const struct channel_sample *sample,
                         struct cursor pieces, struct walk_frame *frames, size_t *count);

// How many frames at the leaf belong to the sampler and to the allocator, which say nothing about the program.
size_t alloc_count_own_frames(const struct process *process, const struct channel_sample *sample,
                              const struct walk_frame *frames, size_t count);
