// A JVM's pauses from the counters that jstat shows, for when there is neither a probe nor a log.
//
// The counters give the number of pauses, their sum and the times of the last. When several fall between two polls,
// the earlier ones share the rest of the sum evenly and are marked as estimated.
#pragma once

#include "runtime/hotspot/jvm.h"

void jvm_poll_pause_counters(struct jvm *jvm, const struct runtime_recording *recording);
