// V8's .cpuprofile, as `node --cpu-prof`, the inspector and Chrome's DevTools write it.
#include "codec/json_writer.h"
#include "format/v8_tree.h"
#include "model/call_tree.h"

#include <math.h>
#include <stdio.h>

static enum confidence cpuprofile_detect(struct str head) {
    if (json_profile_has_key(head, (const char *[]){"nodes", "head", NULL}))
        return str_contains(head, "\"functionName\"") && !str_contains(head, "\"selfSize\"") ? DETECT_CERTAIN
                                                                                             : DETECT_NO;
    // The nodes may come after more samples than detection sees.
    return json_profile_has_key(head, (const char *[]){"timeDeltas", "startTime", "endTime", "samples", NULL})
               ? DETECT_LIKELY
               : DETECT_NO;
}

static struct error *cpuprofile_read(struct input *input, const struct read_options *options, struct profile *profile) {
    (void)options;
    struct str text;
    TRY(input_read_all(input, &text));
    AUTO_JSON_READER struct json_reader json = json_profile_open(text);
    CLEANUP(v8_tree_free) struct v8_tree tree = {.profile = profile};
    struct str key;
    for (bool more = json_enter_object(&json); more && json_next_key(&json, &key);)
        v8_tree_read_member(&tree, &json, key);
    v8_tree_resolve(&tree, !json.expected);
    size_t orphans = 0;
    size_t added = v8_tree_add_cpu_samples(&tree, 0, &orphans);
    TRY(json_profile_finish(input, &json, added > 0));
    if (!tree.nodes.count)
        return error_new("this CPU profile has no \"nodes\"");
    if (orphans && !added)
        return error_new("no sample's node leads to the root: the nodes are missing or form a cycle");
    if (orphans && !json.is_cut)
        input_warn(input, "skipped %zu samples whose nodes are missing or form a cycle", orphans);
    return NULL;
}

// The format has one thread, one list of samples and whole microseconds, and a sample lasts until the next. So the
// samples are laid end to end, a thread at a time, each repeated as often as it counts.

enum {
    MOST_REPEATS = 1 << 22
};

struct slot {
    const struct sample *sample;
    uint32_t node;
    uint64_t repeats;
    amount microseconds;
};

typedef VECTOR(struct slot) slot_vector;

static int compare_slots(const void *left, const void *right) {
    const struct sample *a = ((const struct slot *)left)->sample;
    const struct sample *b = ((const struct slot *)right)->sample;
    if (a->labels != b->labels)
        return COMPARE(a->labels, b->labels);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a, b);
}

// A sample is shown as a millisecond, and any other unit that is not time as a microsecond.
static void plan_slots(const struct call_tree *tree, slot_vector *slots) {
    const char *unit = measure_unit(tree->profile, tree->measure);
    bool counts_samples = strcmp(unit, UNIT_SAMPLES) == 0;
    amount scale = counts_samples ? 1000 : strcmp(unit, UNIT_NANOSECONDS) == 0 ? 0.001L : 1;
    amount total = 0;
    VECTOR_FOR_EACH(sample, &tree->profile->samples) {
        amount value = measure_sample(tree->measure, sample);
        if (!(value > 0))
            continue;
        amount count = counts_samples ? fminl(roundl(value), 1e18L) : sample->count;
        vector_push(slots, (struct slot){sample, tree->node_of_stack[sample->stack], (uint64_t)count, value * scale});
        total += count;
    }
    amount share = total > MOST_REPEATS ? MOST_REPEATS / total : 1;
    VECTOR_FOR_EACH(slot, slots)
        slot->repeats = (uint64_t)fmaxl(1, slot->repeats * share);
    vector_sort(slots, compare_slots);
}

static void write_call_frame(struct json_writer *json, const struct call_tree *tree, uint32_t node) {
    struct frame frame = node ? call_tree_function(tree, node)->frame : (struct frame){0};
    json_begin_object(json_key(json, "callFrame"));
    json_string(json_key(json, "functionName"), node ? profile_string(tree->profile, frame.name) : STR("(root)"));
    // DevTools tells functions apart by name, script and line.
    char script[16];
    snprintf(script, sizeof(script), "%u", frame.file);
    json_text(json_key(json, "scriptId"), script);
    json_string(json_key(json, "url"), profile_string(tree->profile, frame.flags & FRAME_VERBATIM ? 0 : frame.file));
    json_integer(json_key(json, "lineNumber"), (int64_t)frame.line - 1);
    json_integer(json_key(json, "columnNumber"), frame.line ? 0 : -1);
    json_end_object(json);
}

static void write_nodes(struct json_writer *json, const struct call_tree *tree, const slot_vector *slots) {
    AUTO_FREE uint64_t *hits = xcalloc(tree->nodes.count, sizeof(*hits));
    VECTOR_FOR_EACH(slot, slots)
        hits[slot->node] += slot->repeats;
    json_begin_array(json_key(json, "nodes"));
    for (uint32_t node = 0; node < tree->nodes.count; node++) {
        json_begin_object(json);
        json_integer(json_key(json, "id"), node + 1);
        write_call_frame(json, tree, node);
        json_integer(json_key(json, "hitCount"), (int64_t)hits[node]);
        json_begin_array(json_key(json, "children"));
        for (uint32_t child = tree->nodes.items[node].first_child; child; child = tree->nodes.items[child].next_sibling)
            json_integer(json, child + 1);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

// Returns the end. Rounding each time, not each delta, keeps errors from adding up.
static amount write_deltas(struct json_writer *json, const slot_vector *slots) {
    amount time = 0;
    amount written = 0;
    json_begin_array(json_key(json, "timeDeltas"));
    VECTOR_FOR_EACH(slot, slots) {
        for (uint64_t i = 0; i < slot->repeats; i++) {
            json_number(json, roundl(time) - written);
            written = roundl(time);
            time += slot->microseconds / slot->repeats;
        }
    }
    json_end_array(json);
    return roundl(time);
}

static struct error *cpuprofile_write(const struct profile *profile, const struct write_options *options,
                                      struct buffer *out) {
    AUTO_CALL_TREE struct call_tree tree = {0};
    call_tree_build(&tree, profile, options->measure, options->keep_lines);
    AUTO_VECTOR slot_vector slots = {0};
    plan_slots(&tree, &slots);
    struct json_writer json = {.out = out};
    json_begin_object(&json);
    write_nodes(&json, &tree, &slots);
    json_begin_array(json_key(&json, "samples"));
    VECTOR_FOR_EACH(slot, &slots) {
        for (uint64_t i = 0; i < slot->repeats; i++)
            json_integer(&json, slot->node + 1);
    }
    json_end_array(&json);
    amount end = write_deltas(&json, &slots);
    json_integer(json_key(&json, "startTime"), 0);
    json_number(json_key(&json, "endTime"), end);
    json_end_object(&json);
    json_end_line(&json);
    return NULL;
}

const struct format format_cpuprofile = {
    .name = "cpuprofile",
    .description = "V8's CPU profile, from node --cpu-prof or Chrome's DevTools",
    .extension = ".cpuprofile",
    .writer_needs = KEEP_TIMES | KEEP_LABELS,
    .detect = cpuprofile_detect,
    .read = cpuprofile_read,
    .write = cpuprofile_write,
};
