// V8's .heapprofile, from `node --heap-prof` or the inspector's sampling heap profiler: the bytes still live, by stack.
#include "format/v8_tree.h"

static enum confidence heapprofile_detect(struct str head) {
    bool is_heap = json_profile_has_key(head, (const char *[]){"head", NULL}) && str_contains(head, "\"selfSize\"");
    if (is_heap || (json_profile_has_key(head, (const char *[]){"samples", NULL}) && str_contains(head, "\"nodeId\"")))
        return DETECT_CERTAIN;
    return DETECT_NO;
}

// A node's selfSize already holds the bytes, so its samples are only counted.
static void count_samples(struct json_reader *json, struct map *counts) {
    struct str key;
    for (bool more = json_enter_array(json); more && json_next_item(json);) {
        for (bool has_keys = json_enter_object(json); has_keys && json_next_key(json, &key);) {
            if (str_is(key, "nodeId"))
                ++*map_insert(counts, (uint64_t)json_read_integer(json), NULL);
            else
                json_skip(json);
        }
    }
}

static struct error *heapprofile_read(struct input *input, const struct read_options *options,
                                      struct profile *profile) {
    (void)options;
    struct str text;
    TRY(input_read_all(input, &text));
    AUTO_JSON_READER struct json_reader json = json_profile_open(text);
    CLEANUP(v8_tree_free) struct v8_tree tree = {.profile = profile};
    CLEANUP(map_free) struct map counts = {0};
    struct str key;
    for (bool more = json_enter_object(&json); more && json_next_key(&json, &key);) {
        if (str_is(key, "head"))
            v8_tree_read_node(&tree, &json);
        else if (str_is(key, "samples"))
            count_samples(&json, &counts);
        else
            json_skip(&json);
    }
    v8_tree_resolve(&tree, true);
    struct sample sample = {.time = NO_TIME, .kind = (uint16_t)profile_add_kind(profile, STR("heap"), STR(UNIT_BYTES))};
    bool has_samples = false;
    VECTOR_FOR_EACH(node, &tree.nodes) {
        sample.stack = node->self ? v8_tree_sample_stack(&tree, node) : V8_NO_STACK;
        if (sample.stack == V8_NO_STACK)
            continue;
        sample.weight = node->self;
        sample.count = MAX(1U, map_get(&counts, (uint64_t)node->id));
        profile_add_sample(profile, sample);
        has_samples = true;
    }
    return json_profile_finish(input, &json, has_samples);
}

const struct format format_heapprofile = {
    .name = "heapprofile",
    .description = "V8's sampling heap profile, from node --heap-prof",
    .detect = heapprofile_detect,
    .read = heapprofile_read,
};
