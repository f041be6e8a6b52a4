// The step through CPython's frames.
#pragma once

#include "walk/state.h"

// Returns an enum walk_action.
WALK_FUNCTION int python_step(struct walk *walk) {
    WALK_REQUIRE(walk);
    return WALK_AS_NATIVE;
}
