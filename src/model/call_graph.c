#include "model/call_graph.h"

struct call_edge *call_graph_edge(struct call_graph *graph, uint32_t caller, uint32_t callee) {
    bool is_new = false;
    uint64_t *position = map_insert(&graph->edge_index, (uint64_t)caller << 32 | callee, &is_new);
    if (is_new) {
        *position = graph->edges.count;
        vector_push(&graph->edges, (struct call_edge){caller, callee});
    }
    return &graph->edges.items[*position];
}

static int compare_edges(const void *left, const void *right) {
    const struct call_edge *a = left;
    const struct call_edge *b = right;
    return a->caller != b->caller ? COMPARE(a->caller, b->caller) : COMPARE(a->callee, b->callee);
}

void call_graph_from_tree(struct call_graph *graph, const struct call_tree *tree) {
    AUTO_FREE uint32_t *open_calls = xcalloc(tree->functions.count, sizeof(*open_calls));
    for (struct tree_walk walk = {0}; call_tree_step(tree, &walk);) {
        const struct call_node *node = &tree->nodes.items[walk.node];
        if (walk.is_leaving) {
            open_calls[node->function]--;
            continue;
        }
        bool is_outermost = open_calls[node->function]++ == 0;
        if (!node->parent)
            continue;
        struct call_edge *edge = call_graph_edge(graph, tree->nodes.items[node->parent].function, node->function);
        edge->total += is_outermost ? node->total : 0;
        edge->self += node->self;
    }
    vector_sort(&graph->edges, compare_edges);
    map_free(&graph->edge_index);
}

void call_graph_free(struct call_graph *graph) {
    vector_free(&graph->edges);
    map_free(&graph->edge_index);
}
