// Writes a Graphviz call graph, pruned to what a person can read.
#include <math.h>

#include "base/utf8.h"
#include "format/format.h"
#include "model/call_graph.h"

enum {
    MOST_NODES = 80,
    LONGEST_NAME = 90
};
#define LEAST_NODE_SHARE 0.005L
#define LEAST_EDGE_SHARE 0.001L

// For the inside of a quoted label, in which Graphviz reads backslashes and HTML entities.
static void add_label_text(struct buffer *out, struct str text) {
    while (text.length) {
        uint32_t character = utf8_take(&text);
        if (character == '"' || character == '\\')
            buffer_add_char(out, '\\');
        utf8_encode(out,
                    is_control_character(character) || character == 0xfffe || character == 0xffff ? 0xfffd : character);
        if (character == '&')
            buffer_add(out, "amp;");
    }
}

static void add_name(struct buffer *out, struct str name) {
    if (utf8_count(name) > LONGEST_NAME) {
        add_label_text(out, utf8_head(name, LONGEST_NAME / 2));
        buffer_add(out, "…");
        name = utf8_tail(name, LONGEST_NAME / 2);
    }
    add_label_text(out, name);
}

// Self counts several times over, or long chains of mere callers would crowd out the leaves.
static int compare_by_interest(const void *left, const void *right, void *context) {
    const struct function_cost *costs = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = COMPARE(costs[b].total + 20 * costs[b].self, costs[a].total + 20 * costs[a].self);
    return order ? order : COMPARE(a, b);
}

// The caller frees it.
static bool *choose_functions(const struct call_tree *tree, struct function_cost *costs, size_t *count) {
    AUTO_VECTOR u32_vector order = {0};
    for (uint32_t function = 0; function < tree->functions.count; function++) {
        if (costs[function].total >= LEAST_NODE_SHARE * tree->nodes.items[0].total ||
            tree->functions.count <= MOST_NODES)
            vector_push(&order, function);
    }
    if (order.count)
        qsort_r(order.items, order.count, sizeof(uint32_t), compare_by_interest, costs);
    bool *is_shown = xcalloc(tree->functions.count, sizeof(bool));
    for (*count = 0; *count < MIN(order.count, MOST_NODES); ++*count)
        is_shown[order.items[*count]] = true;
    return is_shown;
}

// Calls between shown functions. `self` holds the part that passes through functions that are not shown.
static void connect_functions(const struct call_tree *tree, const bool *is_shown, struct call_graph *graph) {
    AUTO_VECTOR u32_vector shown_callers = {0};
    AUTO_FREE uint32_t *open_calls = xcalloc(tree->functions.count, sizeof(uint32_t));
    for (struct tree_walk walk = {0}; call_tree_step(tree, &walk);) {
        const struct call_node *node = &tree->nodes.items[walk.node];
        if (!is_shown[node->function])
            continue;
        if (walk.is_leaving) {
            shown_callers.count--;
            open_calls[node->function]--;
            continue;
        }
        if (open_calls[node->function]++ == 0 && shown_callers.count) {
            struct call_edge *edge =
                call_graph_edge(graph, tree->nodes.items[vector_last(&shown_callers)].function, node->function);
            edge->total += node->total;
            edge->self += vector_last(&shown_callers) == node->parent ? 0 : node->total;
        }
        vector_push(&shown_callers, walk.node);
    }
}

static void write_node(const struct call_tree *tree, uint32_t function, struct function_cost cost, struct buffer *out) {
    const char *unit = measure_unit(tree->profile, tree->measure);
    double self = (double)(cost.self / tree->nodes.items[0].total);
    double total = (double)(cost.total / tree->nodes.items[0].total);
    buffer_printf(out, "  n%u [label=\"", function);
    add_name(out, tree->functions.items[function].name);
    buffer_printf(out, "\\nself %s (%.1f%%)\\ntotal %s (%.1f%%)\", fontsize=%.0f, fillcolor=\"0.05 %.2f 1\"];\n",
                  format_amount(cost.self, unit).text, 100 * self, format_amount(cost.total, unit).text, 100 * total,
                  10 + 18 * sqrt(self), 0.04 + 0.6 * sqrt(self));
}

static struct error *dot_write(const struct profile *profile, const struct write_options *options, struct buffer *out) {
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_build(&tree, profile, options->measure, options->keep_lines);
    AUTO_FREE struct function_cost *costs = call_tree_costs(&tree);
    size_t shown = 0;
    AUTO_FREE bool *is_shown = choose_functions(&tree, costs, &shown);
    CLEANUP(call_graph_free) struct call_graph graph = {0};
    connect_functions(&tree, is_shown, &graph);

    buffer_add(out, "digraph calls {\n  labelloc=t; fontname=Helvetica;\n  label=\"");
    add_name(out, str_from(options->title));
    buffer_printf(out, "\\n%zu of %zu functions; a dotted call passes through others\";\n", shown,
                  tree.functions.count);
    buffer_add(out, "  node [shape=box, style=\"filled,rounded\", fontname=Helvetica];\n  edge [fontname=Helvetica, "
                    "fontsize=10];\n");
    for (uint32_t function = 0; function < tree.functions.count; function++) {
        if (is_shown[function])
            write_node(&tree, function, costs[function], out);
    }
    VECTOR_FOR_EACH(edge, &graph.edges) {
        amount share = edge->total / tree.nodes.items[0].total;
        if (share >= LEAST_EDGE_SHARE || 2 * edge->total >= costs[edge->callee].total)
            buffer_printf(out, "  n%u -> n%u [label=\" %.1Lf%%\", penwidth=%.1Lf%s];\n", edge->caller, edge->callee,
                          100 * share, 1 + 4 * share, 2 * edge->self > edge->total ? ", style=dotted" : "");
    }
    buffer_add(out, "}\n");
    return NULL;
}

const struct format format_dot = {
    .name = "dot",
    .description = "a pruned call graph for Graphviz",
    .extension = ".dot",
    .write = dot_write,
};
