// What the walker knows about a CPython process, and what it remembers during one walk.
#pragma once

#include <stdint.h>

struct python_layout {
    uint32_t version;
};

// Zero when a walk starts.
struct python_state {
    uint32_t started;
};
