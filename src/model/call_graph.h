// Functions and the calls between them, without whole stacks: what callgrind and pstats files hold.
#pragma once

#include "model/call_tree.h"

struct call_edge {
    uint32_t caller, callee;
    amount total; // of the callee, under this caller
    amount self;
};

// All zeros is an empty graph. Functions are numbered by whoever fills it.
struct call_graph {
    VECTOR(struct call_edge) edges;
    struct map edge_index;
};

// Starts at zero. The pointer holds until the next edge is added.
struct call_edge *call_graph_edge(struct call_graph *graph, uint32_t caller, uint32_t callee);
// The calls of a tree, by its functions and sorted by caller. What a recursive function spends counts in its outermost
// call only, so the edges into a function add up to its total, less what it spends as a root.
void call_graph_from_tree(struct call_graph *graph, const struct call_tree *tree);
void call_graph_free(struct call_graph *graph);

// Adds samples whose stacks are guessed by sharing each function out among its callers in proportion to their edges.
// `frames` and `self` are by function, and each function's self value is kept exactly.
void call_graph_estimate_stacks(const struct call_graph *graph, const u32_vector *frames, const amount *self,
                                kind_id kind, struct profile *profile);
