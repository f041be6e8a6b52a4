// What the walker knows about a V8 process, and what it remembers during one walk.
#pragma once

#include <stdint.h>

struct v8_layout {
    uint32_t version;
};

// Zero when a walk starts.
struct v8_state {
    uint32_t started;
};
