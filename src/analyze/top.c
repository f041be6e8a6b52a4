#include "analyze/top.h"

static int compare_rows(const void *left, const void *right, void *by_total) {
    const struct top_row *a = left;
    const struct top_row *b = right;
    int self = COMPARE(b->self, a->self);
    int total = COMPARE(b->total, a->total);
    int first = *(const bool *)by_total ? total : self;
    int second = *(const bool *)by_total ? self : total;
    if (first || second)
        return first ? first : second;
    return str_compare(a->function->name, b->function->name);
}

static void set_shares(struct top_row *row, struct function_cost cost, amount whole) {
    row->self_share = whole > 0 ? (double)(cost.self / whole) : 0;
    row->total_share = whole > 0 ? (double)(cost.total / whole) : 0;
}

// Samples may stand for unequal amounts, so their count would give false shares.
static void take_shares_from_weight(struct top *top, bool keep_lines) {
    AUTO_CALL_TREE struct call_tree weighted;
    call_tree_build(&weighted, top->tree.profile, (struct measure){top->tree.measure.kind, VALUE_WEIGHT}, keep_lines);
    AUTO_FREE struct function_cost *costs = call_tree_costs(&weighted);
    amount whole = weighted.nodes.items[0].total;
    for (uint32_t function = 0; function < top->rows.count && whole > 0; function++) {
        uint32_t same = 0;
        bool has_weight = interner_find(&weighted.names, interner_get(&top->tree.names, function), &same);
        set_shares(&top->rows.items[function], has_weight ? costs[same] : (struct function_cost){0}, whole);
    }
}

void top_build(struct top *top, const struct profile *profile, struct measure measure, bool keep_lines, bool by_total) {
    *top = (struct top){0};
    call_tree_build(&top->tree, profile, measure, keep_lines);
    top->total = top->tree.nodes.items[0].total;
    AUTO_FREE struct function_cost *costs = call_tree_costs(&top->tree);
    for (size_t i = 0; i < top->tree.functions.count; i++) {
        vector_push(&top->rows, (struct top_row){&top->tree.functions.items[i], costs[i].self, costs[i].total});
        set_shares(&vector_last(&top->rows), costs[i], top->total);
    }
    if (measure.value == VALUE_SAMPLES)
        take_shares_from_weight(top, keep_lines);
    if (top->rows.count)
        qsort_r(top->rows.items, top->rows.count, sizeof(struct top_row), compare_rows, &by_total);
}

void top_free(struct top *top) {
    call_tree_free(&top->tree);
    vector_free(&top->rows);
}
