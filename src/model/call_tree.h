// One measure's stacks merged by function, which is what reports show: frames that differ only in line, tier or
// being inlined become one. The tree borrows from its profile.
#pragma once

#include "model/measure.h"

struct function {
    struct str name;    // as users see it, followed by a NUL
    struct frame frame; // the first frame met that has this name
};

// Replaces `key` with bytes that are equal for frames of one function, in any profile. They begin with its name,
// whose length is returned. A call tree's `names` holds these keys, by function.
size_t function_key(const struct profile *profile, const struct frame *frame, bool keep_lines, struct buffer *key);

// Node 0 is the root, which stands for no function. A parent comes before its children.
struct call_node {
    uint32_t parent;
    uint32_t function;
    uint32_t first_child; // 0 for none; siblings are in no particular order until call_tree_sort()
    uint32_t next_sibling;
    amount self;
    amount total;
};

struct call_tree {
    const struct profile *profile;
    struct measure measure;
    VECTOR(struct function) functions;
    VECTOR(struct call_node) nodes;
    uint32_t *node_of_stack; // by stack_id; 0 for a stack that has no value in this measure
    struct interner names;
};

// With `keep_lines`, each source line is a function of its own.
void call_tree_build(struct call_tree *tree, const struct profile *profile, struct measure measure, bool keep_lines);
// For drawing: may leave out a node's callees if each has less than `least_share` of the total, and add their values
// to its self. They are then not in `node_of_stack` either, which gives the node itself for them.
void call_tree_build_pruned(struct call_tree *tree, const struct profile *profile, struct measure measure,
                            bool keep_lines, double least_share);
void call_tree_free(struct call_tree *tree);
#define AUTO_CALL_TREE CLEANUP(call_tree_free)

// For code that makes nodes of its own: fills every total, which must be zero, from the self values.
void call_tree_add_totals(struct call_tree *tree);
// Puts siblings in the order of their names.
void call_tree_sort(struct call_tree *tree);

static inline const struct function *call_tree_function(const struct call_tree *tree, uint32_t node) {
    return &tree->functions.items[tree->nodes.items[node].function];
}

// A depth-first walk that meets every node but the root twice: entering it, then leaving it.
//
//     for (struct tree_walk walk = {0}; call_tree_step(&tree, &walk);)
struct tree_walk {
    uint32_t node;
    bool is_leaving; // set it, on entering a node, to pass over that node's children and its own second visit
};

static inline bool call_tree_step(const struct call_tree *tree, struct tree_walk *walk) {
    const struct call_node *node = &tree->nodes.items[walk->node];
    uint32_t next = walk->is_leaving ? node->next_sibling : node->first_child;
    if (next)
        *walk = (struct tree_walk){next, false};
    else
        *walk = (struct tree_walk){walk->is_leaving ? node->parent : walk->node, true};
    return walk->node != 0;
}

struct function_cost {
    amount self;
    amount total; // recursion counts once
};

// An array by function, which the caller frees.
struct function_cost *call_tree_costs(const struct call_tree *tree);
