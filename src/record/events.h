// Events into the model, at a limited rate for each type. What is dropped is counted in `dropped` events.
#pragma once

#include "base/vector.h"
#include "runtime/runtime.h"

struct recorder;

struct event_allowance {
    char type[24];
    uint32_t left;
    uint64_t dropped;
};

// Starts as zero.
struct event_limiter {
    VECTOR(struct event_allowance) types;
};

// The runtimes' sink. `recorder` is a struct recorder.
void events_add(void *recorder, const struct runtime_event *event);

// The engine's sink, for probe hits that it had no room for.
void events_drop_hits(void *recorder, uint64_t count);

// Whether an event of this type is within its limit. If not, it counts as dropped.
bool events_admit(struct recorder *recorder, const char *type);

// Adds an event whatever the limit.
void events_add_admitted(struct recorder *recorder, const struct runtime_event *event);

// Once a second: reports what was dropped, and allows more.
void events_tick(struct recorder *recorder);
