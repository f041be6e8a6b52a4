#include "format/v8_tree.h"

#include "codec/file_url.h"
#include "format/frame_guess.h"

#define NO_PARENT UINT32_MAX
#define UNRESOLVED (V8_NO_STACK - 1)

void v8_tree_free(struct v8_tree *tree) {
    vector_free(&tree->nodes);
    vector_free(&tree->links);
    vector_free(&tree->samples);
    vector_free(&tree->times);
    map_free(&tree->index_of_id);
    buffer_free(&tree->path);
}

// A node whose closing brace is still to come.
struct open_node {
    uint32_t index;
    size_t first_link;
    bool is_in_children;
    bool has_parent_id;
    int64_t parent_id;
};

// The oldest layout has these members in the node itself, and counts lines from 1.
static bool read_frame_member(struct v8_tree *tree, struct json_reader *json, struct str key, struct v8_node *node,
                              int first_line) {
    if (str_is(key, "functionName")) {
        node->name = profile_add_string(tree->profile, json_read_string(json));
        node->has_name = !json->expected;
    } else if (str_is(key, "url")) {
        node->file = profile_add_string(tree->profile, file_url_to_path(json_read_string(json), &tree->path));
    } else if (str_is(key, "lineNumber")) {
        int64_t line = json_read_integer(json);
        node->line = line >= first_line && line < INT32_MAX ? (uint32_t)(line - first_line + 1) : 0;
    } else {
        return false;
    }
    return true;
}

static void read_call_frame(struct v8_tree *tree, struct json_reader *json, struct v8_node *node) {
    struct str key;
    for (bool more = json_enter_object(json); more && json_next_key(json, &key);) {
        if (!read_frame_member(tree, json, key, node, 0))
            json_skip(json);
    }
    node->has_name = !json->expected;
}

static void read_node_member(struct v8_tree *tree, struct json_reader *json, struct str key, struct open_node *open) {
    struct v8_node *node = &tree->nodes.items[open->index];
    if (str_is(key, "id")) {
        node->id = json_read_integer(json);
    } else if (str_is(key, "callFrame")) {
        read_call_frame(tree, json, node);
    } else if (str_is(key, "hitCount") || str_is(key, "selfSize")) {
        int64_t self = json_read_integer(json);
        node->self = self > 0 && json_number_is_whole(json) ? (uint64_t)self : 0;
    } else if (str_is(key, "children")) {
        open->is_in_children = json_enter_array(json);
    } else if (str_is(key, "parent") && json_peek(json) == JSON_NUMBER) {
        open->parent_id = json_read_integer(json);
        open->has_parent_id = json_number_is_whole(json);
    } else if (!read_frame_member(tree, json, key, node, 1)) {
        json_skip(json);
    }
}

static struct open_node open_node(struct v8_tree *tree, uint32_t parent) {
    vector_push(&tree->nodes, (struct v8_node){.id = INT64_MIN, .parent = parent, .stack = UNRESOLVED});
    return (struct open_node){.index = (uint32_t)tree->nodes.count - 1, .first_link = tree->links.count};
}

// A node's id may come after its children's.
static void close_node(struct v8_tree *tree, const struct open_node *open) {
    int64_t id = tree->nodes.items[open->index].id;
    for (size_t i = open->first_link; i < tree->links.count; i++)
        tree->links.items[i].parent = id;
    if (open->has_parent_id)
        vector_push(&tree->links, (struct v8_link){open->parent_id, id});
    map_put(&tree->index_of_id, (uint64_t)id, open->index);
}

void v8_tree_read_node(struct v8_tree *tree, struct json_reader *json) {
    AUTO_VECTOR VECTOR(struct open_node) callers = {0};
    if (!json_enter_object(json))
        return;
    for (struct open_node open = open_node(tree, NO_PARENT);;) {
        struct str key;
        if (open.is_in_children) {
            open.is_in_children = json_next_item(json);
            if (open.is_in_children && json_peek(json) != JSON_OBJECT) {
                vector_push(&tree->links, (struct v8_link){.child = json_read_integer(json)});
            } else if (open.is_in_children && json_enter_object(json)) {
                vector_push(&callers, open);
                open = open_node(tree, open.index);
            }
        } else if (json_next_key(json, &key)) {
            read_node_member(tree, json, key, &open);
        } else {
            close_node(tree, &open);
            if (!callers.count)
                return;
            open = vector_pop(&callers);
            open.first_link = tree->links.count;
        }
    }
}

static void read_samples(struct v8_tree *tree, struct json_reader *json) {
    for (bool more = json_enter_array(json); more && json_next_item(json);) {
        int64_t id = json_read_integer(json);
        if (json_number_is_whole(json))
            vector_push(&tree->samples, id);
    }
    tree->samples_are_cut = json->is_cut;
}

static void read_times(struct v8_tree *tree, struct json_reader *json) {
    for (bool more = json_enter_array(json); more && json_next_item(json);) {
        long double time = json_read_number(json);
        if (json_number_is_whole(json))
            vector_push(&tree->times, time);
    }
}

void v8_tree_read_member(struct v8_tree *tree, struct json_reader *json, struct str key) {
    if (str_is(key, "nodes")) {
        for (bool more = json_enter_array(json); more && json_next_item(json);)
            v8_tree_read_node(tree, json);
    } else if (str_is(key, "head")) {
        tree->is_nested = true;
        v8_tree_read_node(tree, json);
    } else if (str_is(key, "samples")) {
        read_samples(tree, json);
    } else if (str_is(key, "timeDeltas") || str_is(key, "timestamps")) {
        tree->times_are_deltas = str_is(key, "timeDeltas");
        read_times(tree, json);
    } else if (str_is(key, "startTime")) {
        tree->start = json_read_number(json);
    } else if (str_is(key, "endTime")) {
        tree->end = json_read_number(json);
    } else {
        json_skip(json);
    }
}

struct v8_node *v8_tree_find(const struct v8_tree *tree, int64_t id) {
    const uint64_t *index = map_find(&tree->index_of_id, (uint64_t)id);
    return index ? &tree->nodes.items[*index] : NULL;
}

static frame_id add_frame(struct profile *profile, const struct v8_node *node) {
    struct str name = profile_string(profile, node->name);
    struct frame frame = {.name = node->name, .file = node->file, .line = node->line};
    frame.kind = (uint8_t)frame_guess_kind(profile_string(profile, node->file), FRAME_JS);
    if (!name.length) {
        frame.name = profile_add_text(profile, "(anonymous)");
    } else if (!node->file && name.data[0] == '(' && !str_is(name, "(anonymous)")) {
        frame.kind = FRAME_OTHER;
        frame.role = str_is(name, "(garbage collector)") || str_is(name, "(GC)") ? ROLE_GC : ROLE_RUNTIME;
    }
    return profile_add_frame(profile, frame);
}

static stack_id stack_under(struct profile *profile, stack_id caller, const struct v8_node *node) {
    if (caller == V8_NO_STACK || !node->has_name)
        return V8_NO_STACK;
    if (node->parent == NO_PARENT && str_is(profile_string(profile, node->name), "(root)"))
        return ROOT_STACK;
    return profile_push(profile, caller, add_frame(profile, node));
}

static void resolve_node(struct v8_tree *tree, uint32_t index, bool is_whole, u32_vector *path) {
    struct v8_node *nodes = tree->nodes.items;
    // Marking the way up makes a cycle end at a node without a stack.
    for (; index != NO_PARENT && nodes[index].stack == UNRESOLVED; index = nodes[index].parent) {
        nodes[index].stack = V8_NO_STACK;
        vector_push(path, index);
    }
    while (path->count) {
        struct v8_node *node = &nodes[vector_pop(path)];
        bool is_root = is_whole || str_is(profile_string(tree->profile, node->name), "(root)");
        stack_id caller = node->parent != NO_PARENT ? nodes[node->parent].stack : is_root ? ROOT_STACK : V8_NO_STACK;
        node->stack = stack_under(tree->profile, caller, node);
    }
}

void v8_tree_resolve(struct v8_tree *tree, bool is_whole) {
    VECTOR_FOR_EACH(link, &tree->links) {
        struct v8_node *child = v8_tree_find(tree, link->child);
        const struct v8_node *parent = v8_tree_find(tree, link->parent);
        if (child && parent)
            child->parent = (uint32_t)(parent - tree->nodes.items);
        else if (child && !str_is(profile_string(tree->profile, child->name), "(root)"))
            child->stack = V8_NO_STACK;
    }
    AUTO_VECTOR u32_vector path = {0};
    for (uint32_t index = 0; index < tree->nodes.count; index++)
        resolve_node(tree, index, is_whole, &path);
}

stack_id v8_tree_sample_stack(struct v8_tree *tree, const struct v8_node *node) {
    if (!node)
        return V8_NO_STACK;
    return node->stack == ROOT_STACK ? profile_push(tree->profile, ROOT_STACK, add_frame(tree->profile, node))
                                     : node->stack;
}
