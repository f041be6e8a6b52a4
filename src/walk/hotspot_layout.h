// What the walker knows about a HotSpot process, and what it remembers during one walk.
#pragma once

#include <stdint.h>

struct hotspot_layout {
    uint32_t version;
};

// Zero when a walk starts.
struct hotspot_state {
    uint32_t started;
};
