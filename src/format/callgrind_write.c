#include <math.h>

#include "base/terminal.h"
#include "format/callgrind.h"
#include "model/call_graph.h"

struct callgrind_writer {
    const struct call_tree *tree;
    struct buffer *out;
    struct interner objects, files, names;
};

// A name is spelled out once and then goes by its number.
static void write_name(struct buffer *out, const char *key, struct interner *known, struct str name) {
    bool is_new = false;
    name = str_trim(name).length ? name : STR("???");
    buffer_printf(out, "%s=(%u)", key, interner_add(known, name, &is_new) + 1);
    if (is_new) {
        buffer_add_char(out, ' ');
        terminal_escape(out, name);
    }
    buffer_add_char(out, '\n');
}

static void write_function(struct callgrind_writer *writer, uint32_t id, bool is_callee) {
    const struct function *function = &writer->tree->functions.items[id];
    const struct profile *profile = writer->tree->profile;
    write_name(writer->out, is_callee ? "cob" : "ob", &writer->objects,
               profile_string(profile, function->frame.module));
    write_name(writer->out, is_callee ? "cfi" : "fl", &writer->files, profile_string(profile, function->frame.file));
    write_name(writer->out, is_callee ? "cfn" : "fn", &writer->names, function->name);
}

static void write_cost(struct buffer *out, uint32_t line, amount cost) {
    buffer_printf(out, "%u ", line);
    buffer_add_real(out, roundl(cost));
    buffer_add_char(out, '\n');
}

struct line_cost {
    uint32_t function, line;
    amount cost;
};

typedef VECTOR(struct line_cost) line_costs;

static int compare_line_costs(const void *left, const void *right) {
    const struct line_cost *a = left;
    const struct line_cost *b = right;
    return a->function != b->function ? COMPARE(a->function, b->function) : COMPARE(a->line, b->line);
}

// Self values by line, sorted by function, so that KCachegrind can annotate the source.
static line_costs collect_line_costs(const struct call_tree *tree) {
    line_costs costs = {0};
    CLEANUP(map_free) struct map positions = {0};
    VECTOR_FOR_EACH(sample, &tree->profile->samples) {
        amount value = measure_sample(tree->measure, sample);
        if (value <= 0)
            continue;
        struct line_cost key = {tree->nodes.items[tree->node_of_stack[sample->stack]].function,
                                profile_leaf(tree->profile, sample->stack)->line};
        uint64_t *position = map_insert(&positions, (uint64_t)key.function << 32 | key.line, NULL);
        if (!*position) {
            vector_push(&costs, key);
            *position = costs.count;
        }
        costs.items[*position - 1].cost += value;
    }
    vector_sort(&costs, compare_line_costs);
    return costs;
}

static void write_preamble(const struct call_tree *tree, const line_costs *costs, struct buffer *out) {
    // An event's name is one word.
    buffer_add(out, "# callgrind format\nversion: 1\ncreator: wick " WICK_VERSION "\npositions: line\nevents: ");
    const char *unit = measure_unit(tree->profile, tree->measure);
    for (unit = *unit ? unit : "cost"; *unit; unit++)
        buffer_add_bytes(out, is_digit(*unit) || ((*unit | 0x20) >= 'a' && (*unit | 0x20) <= 'z') ? unit : "_", 1);
    amount total = 0;
    VECTOR_FOR_EACH(cost, costs)
        total += roundl(cost->cost);
    buffer_add(out, "\nsummary: ");
    buffer_add_real(out, total);
    buffer_add_char(out, '\n');
}

struct error *callgrind_write(const struct profile *profile, const struct write_options *options, struct buffer *out) {
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_build(&tree, profile, options->measure, options->keep_lines);
    CLEANUP(call_graph_free) struct call_graph graph = {0};
    call_graph_from_tree(&graph, &tree);
    AUTO_VECTOR line_costs costs = collect_line_costs(&tree);
    struct callgrind_writer writer = {&tree, out};
    write_preamble(&tree, &costs, out);
    size_t cost = 0;
    size_t edge = 0;
    for (uint32_t function = 0; function < tree.functions.count; function++) {
        buffer_add_char(out, '\n');
        write_function(&writer, function, false);
        for (; cost < costs.count && costs.items[cost].function == function; cost++)
            write_cost(out, costs.items[cost].line, costs.items[cost].cost);
        for (; edge < graph.edges.count && graph.edges.items[edge].caller == function; edge++) {
            write_function(&writer, graph.edges.items[edge].callee, true);
            // Sampling does not count calls, and readers take a count of 0 for no call.
            buffer_printf(out, "calls=1 %u\n", tree.functions.items[graph.edges.items[edge].callee].frame.line);
            write_cost(out, tree.functions.items[function].frame.line, graph.edges.items[edge].total);
        }
    }
    interner_free(&writer.objects);
    interner_free(&writer.files);
    interner_free(&writer.names);
    return NULL;
}
