// Adds a chunk's events to the profile: all of them as events, and those that measure a stack as samples too.
#pragma once

#include "format/jfr/chunk.h"

// What earlier chunks have told. It starts as zeros.
struct jfr_settings {
    int64_t execution_period_ns, native_period_ns, wall_period_ns;
    bool is_other_clock; // async-profiler sampled on a hardware event or a function
    bool has_execution_samples, has_allocation_samples;
    uint64_t lost_to_cut; // samples whose stacks are beyond the end of the file
};

// Takes note of a jdk.ActiveSetting.
void jfr_read_setting(struct jfr_chunk *chunk, struct jfr_settings *settings, const struct jfr_type *type,
                      struct cursor body);

// Decides what to do with each type of event in the chunk, whose `event_count`s are known.
struct jfr_plan *jfr_plan_events(struct jfr_chunk *chunk, struct jfr_settings *settings);

// `type` has a `plan`. False if the event is damaged.
bool jfr_add_event(struct jfr_chunk *chunk, struct jfr_settings *settings, const struct jfr_type *type,
                   struct cursor *body);

// Adds the samples that were being summed up, and frees the plans.
void jfr_finish_events(struct jfr_chunk *chunk, struct jfr_settings *settings, struct jfr_plan *plans);
