// The step through HotSpot's frames.
#pragma once

#include "walk/state.h"

// Returns an enum walk_action.
WALK_FUNCTION int hotspot_step(struct walk *walk) {
    WALK_REQUIRE(walk);
    return WALK_AS_NATIVE;
}
