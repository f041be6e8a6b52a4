// What the walker is told about a process. All zero describes a native one.
#pragma once

#include "walk/go_layout.h"
#include "walk/hotspot_layout.h"
#include "walk/python_layout.h"
#include "walk/v8_layout.h"

enum walk_runtime {
    WALK_RUNTIME_NONE, // native code and Go
    WALK_RUNTIME_PYTHON,
    WALK_RUNTIME_V8,
    WALK_RUNTIME_HOTSPOT,
    WALK_RUNTIME_COUNT,
};

#define WALK_MAX_RANGES 6

struct walk_range {
    uint64_t start;
    uint64_t end; // exclusive
};

// It is copied for every sample, so layouts use narrow fields.
struct walk_process {
    uint32_t runtime; // enum walk_runtime
    uint32_t range_count;
    // Code that goes to the runtime's step, as all anonymous code does: interpreter loops, builtins, code caches.
    struct walk_range ranges[WALK_MAX_RANGES];
    union {
        struct python_layout python;
        struct v8_layout v8;
        struct hotspot_layout hotspot;
    } layout;
    struct go_layout go; // apart, because a Go library can be loaded into any process
};
