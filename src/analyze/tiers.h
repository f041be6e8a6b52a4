// How each function's total divides between the ways in which a VM ran it.
#pragma once

#include "model/call_tree.h"

// In a stack that holds a function more than once, its innermost frame decides.
struct tier_costs {
    amount by_tier[TIER_COUNT];
    amount inlined;
};

// An array by function, which the caller frees, or NULL if no frame has a tier.
struct tier_costs *tier_costs_of(const struct call_tree *tree);
