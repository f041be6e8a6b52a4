// Finds the language runtimes in a target and sees them through their life.
#pragma once

#include "target/target.h"

// Runs its statement for each runtime that is attached to `target`, with `index` naming it.
#define FOR_EACH_VM(index, target)                         \
    for (size_t index = 0; index < RUNTIME_COUNT; index++) \
        if ((target)->vms[index].result == ATTACH_DONE)

void vms_init(struct target *target);
void vms_inherit(struct target *child, const struct target *parent);

// Asks the runtimes that are worth asking now. Returns at once when there are none.
void vms_attach(struct target *target, int64_t now);

// Whether any runtime is attached, or is still to be asked again.
bool vms_are_present(const struct target *target);

// Whether a runtime has been seen but is still starting, so that it pays to look again soon.
bool vms_are_starting(const struct target *target);

// Lets the attached runtimes read their feeds and update the walker's layout.
// Unless `is_due`, only the eager runtimes are polled.
void vms_poll(struct target *target, bool is_due);

// Gives the attached runtimes their last word. They can still name frames afterwards.
void vms_finish(struct target *target);
void vms_detach(struct target *target);
