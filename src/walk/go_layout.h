// What the walker knows about a Go process, and what it remembers during one walk.
#pragma once

#include <stdint.h>

struct go_layout {
    uint32_t version;
};

// Zero when a walk starts.
struct go_state {
    uint32_t started;
};
