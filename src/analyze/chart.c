#include "analyze/chart.h"

void chart_order_samples(struct profile *profile) {
    if (!profile_has_times(profile))
        return;
    profile_sort_by_time(profile);
    AUTO_FREE size_t *starts = xcalloc(profile->label_sets.entries.count + 1, sizeof(*starts));
    AUTO_FREE uint32_t *thread_of = xcalloc(profile->label_sets.entries.count, sizeof(*thread_of));
    CLEANUP(map_free) struct map threads = {0};
    string_id tid = profile_add_text(profile, "tid");
    string_id name = profile_add_text(profile, "thread");
    for (labels_id id = 0; id < profile->label_sets.entries.count; id++) {
        string_id thread = profile_label_value(profile, id, tid);
        bool is_new = false;
        uint64_t *number = map_insert(&threads, thread ? thread : profile_label_value(profile, id, name), &is_new);
        thread_of[id] = (uint32_t)(is_new ? (*number = threads.count - 1) : *number);
    }
    VECTOR_FOR_EACH(sample, &profile->samples)
        starts[thread_of[sample->labels] + 1]++;
    for (size_t i = 1; i < threads.count; i++)
        starts[i] += starts[i - 1];
    struct sample *ordered = xcalloc(profile->samples.capacity, sizeof(*ordered));
    VECTOR_FOR_EACH(sample, &profile->samples)
        ordered[starts[thread_of[sample->labels]]++] = *sample;
    free(profile->samples.items);
    profile->samples.items = ordered;
}

struct open_call {
    uint32_t merged; // its node in the merged tree
    uint32_t node;
    uint32_t last_child;
};

typedef VECTOR(struct open_call) open_calls;

static void open_call(struct call_tree *tree, open_calls *open, uint32_t merged, uint32_t function) {
    struct open_call *caller = &vector_last(open);
    uint32_t node = (uint32_t)tree->nodes.count;
    vector_push(&tree->nodes, (struct call_node){caller->node, function});
    struct call_node *nodes = tree->nodes.items;
    *(caller->last_child ? &nodes[caller->last_child].next_sibling : &nodes[caller->node].first_child) = node;
    caller->last_child = node;
    vector_push(open, (struct open_call){merged, node});
}

amount *chart_unroll(struct call_tree *tree) {
    AUTO_FREE struct call_node *merged = TAKE(tree->nodes.items);
    AUTO_FREE bool *is_open = xcalloc(tree->nodes.count, sizeof(bool));
    AUTO_VECTOR open_calls open = {0};
    AUTO_VECTOR u32_vector path = {0};
    tree->nodes.count = tree->nodes.capacity = 0;
    vector_push(&tree->nodes, (struct call_node){0});
    vector_push(&open, (struct open_call){0});
    is_open[0] = true;
    VECTOR(amount) starts = {0};
    vector_push(&starts, 0);
    amount position = 0;
    VECTOR_FOR_EACH(sample, &tree->profile->samples) {
        amount value = measure_sample(tree->measure, sample);
        if (value <= 0)
            continue;
        uint32_t shared = tree->node_of_stack[sample->stack];
        for (; !is_open[shared]; shared = merged[shared].parent)
            vector_push(&path, shared);
        while (vector_last(&open).merged != shared)
            is_open[vector_pop(&open).merged] = false;
        while (path.count) {
            uint32_t next = vector_pop(&path);
            is_open[next] = true;
            open_call(tree, &open, next, merged[next].function);
            vector_push(&starts, position);
        }
        tree->nodes.items[vector_last(&open).node].self += value;
        position += value;
    }
    call_tree_add_totals(tree);
    return starts.items;
}
