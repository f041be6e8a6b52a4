#include "model/call_tree.h"

#include <float.h>

#include "base/hash.h"

struct builder {
    struct call_tree *tree;
    bool keep_lines;
    uint32_t *function_plus_one; // by frame_id
    bool merges_frames;
    struct id_index node_index;
    struct buffer key;
};

// A kernel function, or a process, stays apart from a function of the same name. What tells them apart follows the
// name in the key.
size_t function_key(const struct profile *profile, const struct frame *frame, bool keep_lines, struct buffer *key) {
    key->length = 0;
    profile_frame_name(profile, frame, keep_lines, key);
    size_t name_length = key->length;
    char distinctions[] = {'\0', (char)frame->mark, (char)(frame->kind == FRAME_KERNEL),
                           (char)(frame->role == ROLE_ROOT)};
    buffer_add_bytes(key, distinctions, sizeof(distinctions));
    return name_length;
}

static void add_function_for(struct builder *builder, frame_id id) {
    struct call_tree *tree = builder->tree;
    const struct frame *frame = &tree->profile->frames.items[id];
    size_t name_length = function_key(tree->profile, frame, builder->keep_lines, &builder->key);
    bool added = false;
    uint32_t function = interner_add(&tree->names, buffer_str(&builder->key), &added);
    if (added)
        vector_push(&tree->functions,
                    (struct function){str_head(interner_get(&tree->names, function), name_length), *frame});
    builder->merges_frames |= !added;
    builder->function_plus_one[id] = function + 1;
}

// Roughly, by stack: enough to tell which lead to a value and which are thin. The caller frees it.
static float *add_stack_totals(const struct profile *profile, struct measure measure) {
    float *totals = xcalloc_table(profile->stacks.count, sizeof(*totals));
    VECTOR_FOR_EACH(sample, &profile->samples) {
        amount value = measure_sample(measure, sample);
        totals[sample->stack] += value > 0 ? MAX((float)value, FLT_MIN) : 0;
    }
    for (size_t id = profile->stacks.count - 1; id > 0; id--)
        totals[profile->stacks.items[id].parent] += totals[id];
    return totals;
}

static void find_functions(struct builder *builder, const float *totals) {
    const struct profile *profile = builder->tree->profile;
    for (size_t id = 1; id < profile->stacks.count; id++) {
        if (totals[id] > 0 && !builder->function_plus_one[profile->stacks.items[id].frame])
            add_function_for(builder, profile->stacks.items[id].frame);
    }
}

// By stack: whether a callee of it has a total of `least` or more. The caller frees it.
static bool *find_wide_callees(const struct profile *profile, const float *totals, float least) {
    bool *has_wide_callee = xcalloc(profile->stacks.count, sizeof(bool));
    for (size_t id = 1; id < profile->stacks.count; id++) {
        if (totals[id] >= least)
            has_wide_callee[profile->stacks.items[id].parent] = true;
    }
    return has_wide_callee;
}

// The most nodes that the tree can need. `has_wide_callee` is NULL when nothing is pruned.
static size_t count_kept_stacks(const struct profile *profile, const float *totals, const bool *has_wide_callee) {
    size_t count = 1;
    for (size_t id = 1; id < profile->stacks.count; id++)
        count += totals[id] > 0 && (!has_wide_callee || has_wide_callee[profile->stacks.items[id].parent]);
    return count;
}

static bool is_node(const struct call_tree *tree, uint32_t id, uint32_t parent, uint32_t function) {
    return tree->nodes.items[id].parent == parent && tree->nodes.items[id].function == function;
}

static uint32_t node_for(struct builder *builder, uint32_t parent, uint32_t function) {
    struct call_tree *tree = builder->tree;
    uint32_t next = (uint32_t)tree->nodes.count;
    // Where no two frames share a function, distinct stacks are distinct nodes. As with stacks, a node that directly
    // follows its parent needs no index.
    if (builder->merges_frames && parent + 1 != next) {
        if (is_node(tree, parent + 1, parent, function))
            return parent + 1;
        struct id_probe probe = id_index_probe(&builder->node_index, hash_u64((uint64_t)parent << 32 | function));
        for (uint32_t id; id_probe_next(&probe, &id);) {
            if (is_node(tree, id, parent, function))
                return id;
        }
        id_index_add(&builder->node_index, &probe, next);
    }
    vector_push(&tree->nodes, (struct call_node){parent, function, 0, tree->nodes.items[parent].first_child});
    tree->nodes.items[parent].first_child = next;
    return next;
}

void call_tree_add_totals(struct call_tree *tree) {
    struct call_node *nodes = tree->nodes.items;
    for (size_t id = tree->nodes.count - 1; id > 0; id--) {
        nodes[id].total += nodes[id].self;
        nodes[nodes[id].parent].total += nodes[id].total;
    }
    nodes[0].total += nodes[0].self;
}

void call_tree_build(struct call_tree *tree, const struct profile *profile, struct measure measure, bool keep_lines) {
    call_tree_build_pruned(tree, profile, measure, keep_lines, 0);
}

void call_tree_build_pruned(struct call_tree *tree, const struct profile *profile, struct measure measure,
                            bool keep_lines, double least_share) {
    *tree = (struct call_tree){.profile = profile, .measure = measure};
    tree->node_of_stack = xcalloc_table(profile->stacks.count, sizeof(uint32_t));
    struct builder builder = {tree, keep_lines, xcalloc(profile->frames.count, sizeof(uint32_t))};
    AUTO_FREE float *totals = add_stack_totals(profile, measure);
    find_functions(&builder, totals);
    // Thin stacks that merge may add up to a wide node. The margin covers the rounding of floats.
    bool prunes = least_share > 0 && !builder.merges_frames && profile->samples.count < 1 << 22;
    AUTO_FREE bool *has_wide_callee =
        prunes ? find_wide_callees(profile, totals, (float)least_share * totals[ROOT_STACK] * 0.75F) : NULL;
    vector_reserve(&tree->nodes, count_kept_stacks(profile, totals, has_wide_callee));
    vector_push(&tree->nodes, (struct call_node){0});
    for (size_t id = 1; id < profile->stacks.count; id++) {
        struct stack_node stack = profile->stacks.items[id];
        if (totals[id] <= 0)
            continue;
        uint32_t parent = tree->node_of_stack[stack.parent];
        bool is_pruned = prunes && !has_wide_callee[stack.parent];
        tree->node_of_stack[id] =
            is_pruned ? parent : node_for(&builder, parent, builder.function_plus_one[stack.frame] - 1);
    }
    VECTOR_FOR_EACH(sample, &profile->samples)
        tree->nodes.items[tree->node_of_stack[sample->stack]].self += measure_sample(measure, sample);
    call_tree_add_totals(tree);
    free(builder.function_plus_one);
    id_index_free(&builder.node_index);
    buffer_free(&builder.key);
}

void call_tree_free(struct call_tree *tree) {
    vector_free(&tree->functions);
    vector_free(&tree->nodes);
    free(TAKE(tree->node_of_stack));
    interner_free(&tree->names);
}

// All nodes are put in order at once, by counting, since following each list of siblings waits for a miss at every
// step.
void call_tree_sort(struct call_tree *tree) {
    struct call_node *nodes = tree->nodes.items;
    AUTO_FREE uint32_t *ranks = interner_ranks(&tree->names);
    AUTO_FREE uint32_t *places = xcalloc(tree->functions.count + 1, sizeof(*places)); // by rank
    for (uint32_t id = 1; id < tree->nodes.count; id++)
        places[ranks[nodes[id].function] + 1]++;
    for (size_t rank = 1; rank < tree->functions.count; rank++)
        places[rank] += places[rank - 1];
    AUTO_FREE uint32_t *order = xcalloc(tree->nodes.count, sizeof(*order));
    nodes[0].first_child = 0;
    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        order[places[ranks[nodes[id].function]]++] = id;
        nodes[id].first_child = 0;
    }
    for (size_t place = tree->nodes.count - 1; place--;) {
        struct call_node *node = &nodes[order[place]];
        node->next_sibling = nodes[node->parent].first_child;
        nodes[node->parent].first_child = order[place];
    }
}

struct function_cost *call_tree_costs(const struct call_tree *tree) {
    struct function_cost *costs = xcalloc(tree->functions.count, sizeof(*costs));
    AUTO_FREE uint32_t *open_calls = xcalloc(tree->functions.count, sizeof(*open_calls));
    for (struct tree_walk walk = {0}; call_tree_step(tree, &walk);) {
        const struct call_node *node = &tree->nodes.items[walk.node];
        if (walk.is_leaving) {
            open_calls[node->function]--;
            continue;
        }
        costs[node->function].self += node->self;
        if (open_calls[node->function]++ == 0)
            costs[node->function].total += node->total;
    }
    return costs;
}
