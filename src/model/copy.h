// Carries things from one profile into another, translating each id once. The work follows what is copied and not
// the size of the source.
#pragma once

#include "model/profile.h"

// Set `from` and `to`; the rest starts as zero.
struct copier {
    const struct profile *from;
    struct profile *to;
    struct map strings, frames, stacks, labels;
    u32_vector path;
};

string_id copy_string(struct copier *copier, string_id id);
frame_id copy_frame(struct copier *copier, frame_id id);
stack_id copy_stack(struct copier *copier, stack_id id);
labels_id copy_labels(struct copier *copier, labels_id id);
kind_id copy_kind(struct copier *copier, kind_id id);
void copy_event(struct copier *copier, const struct event *event);
// Kinds, metadata, notes, the time range and the lost count.
void copy_description(struct copier *copier);
void copier_free(struct copier *copier);

// Adds all of `from` to `to`.
void profile_merge(struct profile *to, const struct profile *from);
