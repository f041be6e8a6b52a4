#include "net/query/flame_levels.h"

#include "codec/protobuf.h"
#include "format/pprof_terms.h"
#include "model/call_tree.h"
#include "net/pyroscope_schema.h"

struct bar {
    uint32_t node; // OTHER for what was too narrow
    uint64_t left, total;
};

#define OTHER UINT32_MAX
typedef VECTOR(struct bar) bars;

struct writer {
    const struct call_tree *tree;
    amount too_narrow;
    struct interner names;
    uint64_t max_self;
};

static int compare_descending(const void *left, const void *right) {
    return COMPARE(*(const double *)right, *(const double *)left);
}

static amount widest_left_out(const struct call_tree *tree, size_t most_nodes) {
    if (tree->nodes.count <= most_nodes)
        return 0;
    AUTO_VECTOR VECTOR(double) totals = {0};
    VECTOR_FOR_EACH(node, &tree->nodes)
        vector_push(&totals, (double)node->total);
    vector_sort(&totals, compare_descending);
    return totals.items[most_nodes];
}

static void place_children(const struct writer *writer, const struct bar *parent, bars *level) {
    const struct call_node *nodes = writer->tree->nodes.items;
    uint64_t left = parent->left;
    uint64_t other = 0;
    for (uint32_t child = nodes[parent->node].first_child; child; child = nodes[child].next_sibling) {
        uint64_t total = pprof_value(nodes[child].total);
        if (nodes[child].total > writer->too_narrow) {
            vector_push(level, (struct bar){child, left, total});
            left += total;
        } else {
            other += total;
        }
    }
    if (other)
        vector_push(level, (struct bar){OTHER, left, other});
}

static void write_level(struct writer *writer, const bars *level, struct buffer *out) {
    size_t start = proto_begin(out, FLAME_GRAPH_LEVEL);
    size_t values = proto_begin(out, LEVEL_VALUES);
    uint64_t right = 0;
    VECTOR_FOR_EACH(bar, level) {
        struct str name = bar->node == OTHER ? STR("other") : STR("total");
        if (bar->node != OTHER && bar->node != 0)
            name = call_tree_function(writer->tree, bar->node)->name;
        uint64_t self = bar->node == OTHER ? bar->total : pprof_value(writer->tree->nodes.items[bar->node].self);
        buffer_add_varint(out, bar->left - right);
        buffer_add_varint(out, bar->total);
        buffer_add_varint(out, self);
        buffer_add_varint(out, interner_add(&writer->names, name, NULL));
        right = bar->left + bar->total;
        writer->max_self = MAX(writer->max_self, self);
    }
    proto_end(out, values);
    proto_end(out, start);
}

void flame_levels_write(const struct profile *profile, struct measure measure, size_t most_nodes, struct buffer *out) {
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_build(&tree, profile, measure, false);
    call_tree_sort(&tree);
    struct writer writer = {&tree, widest_left_out(&tree, most_nodes)};
    uint64_t total = pprof_value(tree.nodes.items[0].total);
    bars level = {0};
    vector_push(&level, (struct bar){0, 0, total});
    while (level.count) {
        write_level(&writer, &level, out);
        bars next = {0};
        VECTOR_FOR_EACH(bar, &level)
            if (bar->node != OTHER)
                place_children(&writer, bar, &next);
        vector_free(&level);
        level = next;
    }
    VECTOR_FOR_EACH(name, &writer.names.entries)
        proto_add_bytes(out, FLAME_GRAPH_NAME, *name);
    proto_add_varint(out, FLAME_GRAPH_TOTAL, total);
    proto_add_varint(out, FLAME_GRAPH_MAX_SELF, writer.max_self);
    interner_free(&writer.names);
}
