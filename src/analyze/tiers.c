#include "analyze/tiers.h"

static bool has_tiers(const struct profile *profile) {
    VECTOR_FOR_EACH(frame, &profile->frames) {
        if (frame->tier != TIER_NONE)
            return true;
    }
    return false;
}

struct tier_costs *tier_costs_of(const struct call_tree *tree) {
    const struct profile *profile = tree->profile;
    if (!has_tiers(profile))
        return NULL;
    AUTO_FREE amount *values = xcalloc(profile->stacks.count, sizeof(*values));
    VECTOR_FOR_EACH(sample, &profile->samples)
        values[sample->stack] += measure_sample(tree->measure, sample);
    struct tier_costs *costs = xcalloc(tree->functions.count + 1, sizeof(*costs));
    AUTO_FREE stack_id *last_counted_in = xcalloc(tree->functions.count + 1, sizeof(*last_counted_in));
    for (stack_id leaf = 1; leaf < profile->stacks.count; leaf++) {
        for (stack_id stack = values[leaf] > 0 ? leaf : ROOT_STACK; stack;
             stack = profile->stacks.items[stack].parent) {
            uint32_t function = tree->nodes.items[tree->node_of_stack[stack]].function;
            if (TAKE_LEAVING(last_counted_in[function], leaf) == leaf)
                continue;
            const struct frame *frame = profile_leaf(profile, stack);
            costs[function].by_tier[frame->tier] += values[leaf];
            costs[function].inlined += frame->flags & FRAME_INLINED ? values[leaf] : 0;
        }
    }
    return costs;
}
