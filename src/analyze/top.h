// Functions ranked by what they cost.
#pragma once

#include "model/call_tree.h"

struct top_row {
    const struct function *function;
    amount self, total;
    double self_share, total_share; // of the weight, from 0 to 1, even when the values count samples
};

// Borrows from its profile.
struct top {
    struct call_tree tree;
    VECTOR(struct top_row) rows; // the costliest first
    amount total;
};

void top_build(struct top *top, const struct profile *profile, struct measure measure, bool keep_lines, bool by_total);
void top_free(struct top *top);
