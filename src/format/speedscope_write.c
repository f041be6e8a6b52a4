#include "codec/json_writer.h"
#include "format/speedscope.h"
#include "model/call_tree.h"

// A sample, and the thread whose profile it goes in.
struct entry {
    const struct sample *sample;
    uint32_t thread;
};

struct writer {
    struct json_writer json;
    struct call_tree tree;
    struct interner threads; // their names
    VECTOR(struct entry) entries;
    u32_vector path;
};

static int compare_entries(const void *left, const void *right) {
    const struct entry *a = left;
    const struct entry *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->sample->time != b->sample->time ? COMPARE(a->sample->time, b->sample->time)
                                              : COMPARE(a->sample, b->sample);
}

static uint32_t add_thread(struct writer *writer, labels_id labels, const char *title) {
    const struct profile *profile = writer->tree.profile;
    const char *thread = profile_label_text(profile, labels, "thread");
    const char *tid = profile_label_text(profile, labels, "tid");
    AUTO_FREE char *name = xasprintf("%s%s%s", *thread || *tid ? thread : title, *thread && *tid ? " " : "", tid);
    return interner_add(&writer->threads, str_from(name), NULL);
}

static void gather_entries(struct writer *writer, const char *title) {
    CLEANUP(map_free) struct map thread_of_labels = {0};
    VECTOR_FOR_EACH(sample, &writer->tree.profile->samples) {
        if (!(measure_sample(writer->tree.measure, sample) > 0))
            continue;
        bool is_new;
        uint64_t *thread = map_insert(&thread_of_labels, sample->labels, &is_new);
        if (is_new)
            *thread = add_thread(writer, sample->labels, title);
        vector_push(&writer->entries, (struct entry){sample, (uint32_t)*thread});
    }
    vector_sort(&writer->entries, compare_entries);
}

static void write_frames(struct writer *writer, bool keep_lines) {
    struct json_writer *json = &writer->json;
    const struct profile *profile = writer->tree.profile;
    json_begin_object(json_key(json, "shared"));
    json_begin_array(json_key(json, "frames"));
    VECTOR_FOR_EACH(function, &writer->tree.functions) {
        json_begin_object(json);
        json_string(json_key(json, "name"), profile_string(profile, function->frame.name));
        if (function->frame.file && !(function->frame.flags & FRAME_VERBATIM))
            json_string(json_key(json, "file"), profile_string(profile, function->frame.file));
        if (function->frame.line && keep_lines)
            json_integer(json_key(json, "line"), function->frame.line);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_stack(struct writer *writer, stack_id stack) {
    const struct call_tree *tree = &writer->tree;
    for (uint32_t node = tree->node_of_stack[stack]; node; node = tree->nodes.items[node].parent)
        vector_push(&writer->path, tree->nodes.items[node].function);
    json_begin_array(&writer->json);
    while (writer->path.count)
        json_integer(&writer->json, vector_pop(&writer->path));
    json_end_array(&writer->json);
}

// The weights come before the stacks, so that a cut file keeps whole samples.
static void write_thread(struct writer *writer, const struct entry *entries, size_t count) {
    struct json_writer *json = &writer->json;
    const char *unit = measure_unit(writer->tree.profile, writer->tree.measure);
    bool is_known = strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_BYTES) == 0;
    json_begin_object(json);
    json_text(json_key(json, "type"), "sampled");
    json_string(json_key(json, "name"), interner_get(&writer->threads, entries[0].thread));
    json_text(json_key(json, "unit"), is_known ? unit : "none");
    amount total = 0;
    json_begin_array(json_key(json, "weights"));
    for (size_t i = 0; i < count; i++) {
        amount weight = measure_sample(writer->tree.measure, entries[i].sample);
        json_number(json, weight);
        total += weight;
    }
    json_end_array(json);
    json_integer(json_key(json, "startValue"), 0);
    json_number(json_key(json, "endValue"), total);
    json_begin_array(json_key(json, "samples"));
    for (size_t i = 0; i < count; i++)
        write_stack(writer, entries[i].sample->stack);
    json_end_array(json);
    json_end_object(json);
}

// Returns the thread with the most samples.
static uint32_t write_threads(struct writer *writer) {
    const struct entry *entries = writer->entries.items;
    uint32_t busiest = 0;
    size_t most = 0;
    json_begin_array(json_key(&writer->json, "profiles"));
    for (size_t first = 0, end = 0; first < writer->entries.count; first = end) {
        while (end < writer->entries.count && entries[end].thread == entries[first].thread)
            end++;
        write_thread(writer, &entries[first], end - first);
        busiest = end - first > most ? entries[first].thread : busiest;
        most = MAX(most, end - first);
    }
    json_end_array(&writer->json);
    return busiest;
}

struct error *speedscope_write(const struct profile *profile, const struct write_options *options, struct buffer *out) {
    struct writer writer = {.json = {.out = out}};
    struct json_writer *json = &writer.json;
    call_tree_build(&writer.tree, profile, options->measure, options->keep_lines);
    gather_entries(&writer, options->title);
    json_begin_object(json);
    json_text(json_key(json, "$schema"), "https://www.speedscope.app/file-format-schema.json");
    json_text(json_key(json, "exporter"), "wick");
    json_text(json_key(json, "name"), options->title);
    write_frames(&writer, options->keep_lines);
    uint32_t busiest = write_threads(&writer);
    json_integer(json_key(json, "activeProfileIndex"), busiest);
    json_end_object(json);
    json_end_line(json);
    call_tree_free(&writer.tree);
    interner_free(&writer.threads);
    vector_free(&writer.entries);
    vector_free(&writer.path);
    return NULL;
}
