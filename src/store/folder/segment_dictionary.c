#include "store/folder/segment_dictionary.h"

static struct frame read_frame(struct cursor *body, size_t string_count) {
    struct frame frame = {0};
    frame.name = cursor_id_below(body, string_count);
    frame.file = cursor_id_below(body, string_count);
    frame.module = cursor_id_below(body, string_count);
    frame.line = (uint32_t)cursor_varint(body);
    frame.kind = (uint8_t)cursor_id_below(body, FRAME_KIND_COUNT);
    frame.role = (uint8_t)cursor_id_below(body, ROLE_COUNT);
    frame.tier = (uint8_t)cursor_id_below(body, TIER_COUNT);
    frame.flags = (uint8_t)cursor_varint(body);
    frame.mark = (uint32_t)cursor_varint(body);
    return frame;
}

static struct stack_node read_node(struct cursor *body, size_t id, size_t frame_count) {
    uint32_t distance = cursor_id_below(body, id + 1);
    if (!distance)
        cursor_fail(body);
    return (struct stack_node){distance ? (stack_id)id - distance : ROOT_STACK, cursor_id_below(body, frame_count)};
}

static void read_label_set(struct segment_dictionary *dictionary, struct cursor *body) {
    for (uint64_t left = cursor_varint(body); left && !body->failed; left--) {
        struct label label = {.key = cursor_id_below(body, dictionary->strings.count)};
        label.value = cursor_id_below(body, dictionary->strings.count);
        vector_push(&dictionary->labels, label);
    }
    vector_push(&dictionary->label_set_ends, (uint32_t)dictionary->labels.count);
}

void segment_dictionary_extend(struct segment_dictionary *dictionary, struct cursor *body) {
    if (!dictionary->strings.count) {
        vector_push(&dictionary->strings, STR(""));
        vector_resize(&dictionary->frames, 1);
        vector_resize(&dictionary->stacks, 1);
        vector_resize(&dictionary->label_set_ends, 1);
    }
    for (uint64_t left = cursor_varint(body); left && !body->failed; left--)
        vector_push(&dictionary->strings, cursor_bytes(body, cursor_varint(body)));
    for (uint64_t left = cursor_varint(body); left && !body->failed; left--)
        vector_push(&dictionary->frames, read_frame(body, dictionary->strings.count));
    for (uint64_t left = cursor_varint(body); left && !body->failed; left--)
        vector_push(&dictionary->stacks, read_node(body, dictionary->stacks.count, dictionary->frames.count));
    for (uint64_t left = cursor_varint(body); left && !body->failed; left--)
        read_label_set(dictionary, body);
}

const struct label *segment_dictionary_labels(const struct segment_dictionary *dictionary, labels_id set,
                                              size_t *count) {
    uint32_t start = set ? dictionary->label_set_ends.items[set - 1] : 0;
    *count = dictionary->label_set_ends.items[set] - start;
    return *count ? dictionary->labels.items + start : NULL;
}

string_id segment_dictionary_carry_string(struct segment_dictionary *dictionary, string_id id) {
    return id ? profile_add_string(dictionary->profile, dictionary->strings.items[id]) : 0;
}

static frame_id carry_frame(struct segment_dictionary *dictionary, frame_id id) {
    frame_id *carried = &dictionary->carried_frames.items[id];
    if (!*carried) {
        struct frame frame = dictionary->frames.items[id];
        frame.name = segment_dictionary_carry_string(dictionary, frame.name);
        frame.file = segment_dictionary_carry_string(dictionary, frame.file);
        frame.module = segment_dictionary_carry_string(dictionary, frame.module);
        *carried = profile_add_frame(dictionary->profile, frame);
    }
    return *carried;
}

stack_id segment_dictionary_carry_stack(struct segment_dictionary *dictionary, stack_id id) {
    vector_resize(&dictionary->carried_frames, dictionary->frames.count);
    vector_resize(&dictionary->carried_stacks, dictionary->stacks.count);
    stack_id *carried = dictionary->carried_stacks.items;
    for (; id != ROOT_STACK && !carried[id]; id = dictionary->stacks.items[id].parent)
        vector_push(&dictionary->path, id);
    stack_id stack = carried[id];
    while (dictionary->path.count) {
        id = vector_pop(&dictionary->path);
        stack = profile_push(dictionary->profile, stack, carry_frame(dictionary, dictionary->stacks.items[id].frame));
        carried[id] = stack;
    }
    return stack;
}

void segment_dictionary_free(struct segment_dictionary *dictionary) {
    vector_free(&dictionary->strings);
    vector_free(&dictionary->frames);
    vector_free(&dictionary->stacks);
    vector_free(&dictionary->labels);
    vector_free(&dictionary->label_set_ends);
    vector_free(&dictionary->carried_frames);
    vector_free(&dictionary->carried_stacks);
    vector_free(&dictionary->path);
}
