// The files of Python's cProfile and profile modules: one marshalled dict, with times in seconds.
//
//     {(file, line, name): (primitive calls, calls, self, total, {caller: (calls, primitive calls, self, total)})}
//
// The profile module has only a count of calls for each caller.
#include <math.h>

#include "codec/marshal.h"
#include "format/format.h"
#include "model/call_graph.h"

#define NO_FILE "~"

struct pstats_reader {
    struct profile *profile;
    struct marshal_reader marshal;
    struct map function_of_frame;
    u32_vector frames;
    VECTOR(amount) self;
    struct call_graph calls;
};

static bool is_function_key(const struct marshal_reader *marshal, struct marshal_value key) {
    if (key.type != MARSHAL_TUPLE || key.item_count != 3)
        return false;
    const struct marshal_value *items = &marshal->items.items[key.first_item];
    return items[0].type == MARSHAL_STRING && items[2].type == MARSHAL_STRING;
}

static uint32_t function_for(struct pstats_reader *reader, struct marshal_value key) {
    const struct marshal_value *items = &reader->marshal.items.items[key.first_item];
    struct frame frame = {profile_add_string(reader->profile, items[2].string), .kind = FRAME_PYTHON};
    frame.line = items[1].number > 0 && items[1].number < UINT32_MAX ? (uint32_t)items[1].number : 0;
    frame.file = str_is(items[0].string, NO_FILE) ? 0 : profile_add_string(reader->profile, items[0].string);
    frame_id id = profile_add_frame(reader->profile, frame);
    uint64_t *function = map_insert(&reader->function_of_frame, id, NULL);
    if (!*function) {
        vector_push(&reader->frames, id);
        vector_push(&reader->self, 0);
        *function = reader->frames.count;
    }
    return (uint32_t)*function - 1;
}

static amount nanoseconds_of(double seconds) {
    return seconds > 0 && seconds < 1e18 ? roundl((amount)seconds * SECOND) : 0;
}

static bool read_callers(struct pstats_reader *reader, uint32_t callee, amount total_for_a_call) {
    struct marshal_reader *marshal = &reader->marshal;
    if (marshal_next(marshal).type != MARSHAL_DICT)
        return false;
    for (struct marshal_value key; (key = marshal_next_flat(marshal)).type != MARSHAL_END;) {
        struct marshal_value call = marshal_next_flat(marshal);
        bool has_times = call.type == MARSHAL_TUPLE && call.item_count == 4;
        if (!is_function_key(marshal, key) || (!has_times && call.type != MARSHAL_NUMBER))
            return false;
        amount total = has_times ? nanoseconds_of(marshal->items.items[call.first_item + 3].number)
                                 : total_for_a_call * fmin(fmax(call.number, 0), 1e18);
        call_graph_edge(&reader->calls, function_for(reader, key), callee)->total += total;
    }
    return true;
}

static bool read_function(struct pstats_reader *reader, struct marshal_value key) {
    struct marshal_reader *marshal = &reader->marshal;
    struct marshal_value entry = marshal_next(marshal);
    if (!is_function_key(marshal, key) || entry.type != MARSHAL_TUPLE || entry.item_count != 5)
        return false;
    double numbers[4];
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
        struct marshal_value value = marshal_next(marshal);
        if (value.type != MARSHAL_NUMBER)
            return false;
        numbers[i] = value.number;
    }
    uint32_t function = function_for(reader, key);
    if (!read_callers(reader, function, nanoseconds_of(numbers[3]) / fmax(numbers[1], 1)))
        return false;
    reader->self.items[function] += nanoseconds_of(numbers[2]);
    return true;
}

static void free_reader(struct pstats_reader *reader) {
    marshal_reader_free(&reader->marshal);
    map_free(&reader->function_of_frame);
    vector_free(&reader->frames);
    vector_free(&reader->self);
    call_graph_free(&reader->calls);
}

static struct error *pstats_read(struct input *input, const struct read_options *options, struct profile *profile) {
    (void)options;
    struct str bytes;
    TRY(input_read_all(input, &bytes));
    CLEANUP(free_reader) struct pstats_reader reader = {profile, {cursor_over(bytes.data, bytes.length)}};
    bool is_sound = marshal_next(&reader.marshal).type == MARSHAL_DICT;
    size_t functions = 0;
    size_t offset = 0;
    for (struct marshal_value key; is_sound && (key = marshal_next_flat(&reader.marshal)).type != MARSHAL_END;
         functions += is_sound) {
        is_sound = read_function(&reader, key);
        offset = is_sound ? cursor_offset(&reader.marshal.cursor) : offset;
    }
    if (!functions)
        return error_new("there are no samples: it holds no whole function");
    if (!is_sound)
        input_warn(input, "the file is cut or damaged after byte %zu; read the %zu whole functions before that", offset,
                   functions);
    call_graph_estimate_stacks(&reader.calls, &reader.frames, reader.self.items,
                               profile_add_kind(profile, STR("wall"), STR(UNIT_NANOSECONDS)), profile);
    return NULL;
}

static enum confidence pstats_detect(struct str head) {
    CLEANUP(marshal_reader_free) struct marshal_reader marshal = {cursor_over(head.data, head.length)};
    bool starts_right =
        marshal_next(&marshal).type == MARSHAL_DICT && is_function_key(&marshal, marshal_next_flat(&marshal));
    return starts_right ? DETECT_CERTAIN : DETECT_NO;
}

// Two functions may have one file, line and name, as a kernel's and a library's do; the key must still differ.
static void write_key(const struct call_tree *tree, uint32_t id, struct buffer *out) {
    const struct function *function = &tree->functions.items[id];
    struct str file =
        profile_string(tree->profile, function->frame.file ? function->frame.file : function->frame.module);
    bool is_bare = !file.length && function->frame.kind != FRAME_KERNEL && function->frame.role != ROLE_ROOT;
    AUTO_BUFFER struct buffer name = {0};
    buffer_add_str(&name, profile_string(tree->profile, function->frame.name));
    if (function->frame.mark)
        buffer_printf(&name, "_[%c]", (char)function->frame.mark);
    marshal_add_tuple(out, 3);
    marshal_add_string(out, file.length ? file
                            : is_bare   ? STR(NO_FILE)
                                        : str_from(function->frame.role == ROLE_ROOT ? "[process]" : "[kernel]"));
    marshal_add_integer(out, (int32_t)MIN(function->frame.line, INT32_MAX));
    marshal_add_string(out, buffer_str(&name));
}

// Sampling does not count calls, so every count is 1.
static void write_numbers(struct buffer *out, uint32_t item_count, amount self, amount total, amount scale) {
    marshal_add_tuple(out, item_count);
    marshal_add_integer(out, 1);
    marshal_add_integer(out, 1);
    marshal_add_real(out, (double)(self / scale));
    marshal_add_real(out, (double)(total / scale));
}

static int compare_by_callee(const void *left, const void *right) {
    const struct call_edge *a = left;
    const struct call_edge *b = right;
    return a->callee != b->callee ? COMPARE(a->callee, b->callee) : COMPARE(a->caller, b->caller);
}

static struct error *pstats_write(const struct profile *profile, const struct write_options *options,
                                  struct buffer *out) {
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_build(&tree, profile, options->measure, options->keep_lines);
    CLEANUP(call_graph_free) struct call_graph graph = {0};
    call_graph_from_tree(&graph, &tree);
    vector_sort(&graph.edges, compare_by_callee);
    AUTO_FREE struct function_cost *costs = call_tree_costs(&tree);
    amount scale = strcmp(measure_unit(profile, options->measure), UNIT_NANOSECONDS) == 0 ? SECOND : 1;
    buffer_add(out, MARSHAL_OPEN_DICT);
    size_t edge = 0;
    for (uint32_t function = 0; function < tree.functions.count; function++) {
        write_key(&tree, function, out);
        write_numbers(out, 5, costs[function].self, costs[function].total, scale);
        buffer_add(out, MARSHAL_OPEN_DICT);
        for (; edge < graph.edges.count && graph.edges.items[edge].callee == function; edge++) {
            write_key(&tree, graph.edges.items[edge].caller, out);
            write_numbers(out, 4, graph.edges.items[edge].self, graph.edges.items[edge].total, scale);
        }
        buffer_add(out, MARSHAL_CLOSE_DICT);
    }
    buffer_add(out, MARSHAL_CLOSE_DICT);
    return NULL;
}

const struct format format_pstats = {
    .name = "pstats",
    .description = "Python's cProfile, and SnakeViz",
    .extension = ".pstats",
    .detect = pstats_detect,
    .read = pstats_read,
    .write = pstats_write,
};
