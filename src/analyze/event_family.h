// Sorts events into wick's own types, whichever profiler wrote them.
#pragma once

#include "model/profile.h"

// "gc" for JFR's jdk.GCPhasePause, and so on; most types are their own family. NULL for the JVM's inventory of
// itself, which is no happening and may hold its environment variables.
const char *event_family(const struct profile *profile, const struct event *event);

static inline bool event_is(const struct profile *profile, const struct event *event, const char *family) {
    return str_is(str_from(event_family(profile, event)), family);
}
