// V8's events in wick's words, whether they came from a probe or from a log. NULL text and zero lines are left out.
#pragma once

#include "runtime/runtime.h"

struct v8_event {
    const struct runtime_recording *recording;
    pid_t pid, tid;
    uint64_t time_ns, duration_ns;
};

struct v8_place {
    const char *function;
    const char *file;
    uint32_t line;
};

void v8_emit_gc(struct v8_event event, const char *collector, const char *cause);
void v8_emit_compile(struct v8_event event, struct v8_place place, const char *tier);
// `outer` is the optimised function, if the one at `place` was inlined into it.
void v8_emit_deopt(struct v8_event event, struct v8_place place, const char *outer, const char *kind,
                   const char *reason);
