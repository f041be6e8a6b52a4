// Options for a JVM that wick starts.
//
// They go on its command line, and only when the command is `java` of a known version: a JVM announces options from
// the environment on its standard error, and refuses to start with one that it does not know.
#pragma once

#include "runtime/hotspot/event_log.h"

// runtime_recording's `shared`, if the command is `java`.
struct jvm_launch {
    struct jvm_log log; // its descriptor is -1 when there is none
};

bool jvm_version_is_known(uint64_t version);

MUST_USE struct error *jvm_prepare_launch(struct runtime_recording *recording, struct launch_plan *plan);
