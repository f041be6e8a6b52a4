#include "base/sort.h"
#include "base/utf8.h"
#include "format/folded.h"
#include "model/call_tree.h"

// Byte order is not the tree's order: "a 1" < "a.b 1" < "a;c 1". So a node sorts in two places among its siblings:
// as a line of its own, by "name 0", and as the start of longer lines, by "name;". Those are its two keys.
struct folder {
    struct call_tree tree;
    struct interner keys;
    uint32_t *key_of;      // by 2 * function + (1 for the start of longer lines)
    uint32_t *rank_of_key; // in byte order
    VECTOR(struct pending) pending;
    VECTOR(struct keyed) children; // by rank and then key, in one number
    struct buffer prefix;
};

struct pending {
    uint32_t key, node;
    size_t prefix_length;
};

static bool is_plain(char character) {
    return character >= ' ' && character <= '~' && character != ';';
}

static void add_foldable_name(struct buffer *out, const struct function *function) {
    size_t plain = 0;
    while (plain < function->name.length && is_plain(function->name.data[plain]))
        plain++;
    buffer_add_bytes(out, function->name.data, plain);
    for (struct str rest = str_skip(function->name, plain); rest.length;) {
        uint32_t character = utf8_take(&rest);
        if (is_control_character(character))
            character = is_space((char)character) && character < ' ' ? ' ' : '?';
        utf8_encode(out, character == ';' ? ':' : character);
    }
    if (function->frame.mark)
        buffer_printf(out, "_[%c]", (char)function->frame.mark);
}

static void make_keys(struct folder *folder) {
    folder->key_of = xcalloc(folder->tree.functions.count, 2 * sizeof(uint32_t));
    AUTO_BUFFER struct buffer key = {0};
    for (size_t i = 0; i < folder->tree.functions.count; i++) {
        key.length = 0;
        add_foldable_name(&key, &folder->tree.functions.items[i]);
        buffer_add_char(&key, ';');
        folder->key_of[2 * i + 1] = interner_add(&folder->keys, buffer_str(&key), NULL);
        key.length--;
        buffer_add(&key, " 0");
        folder->key_of[2 * i] = interner_add(&folder->keys, buffer_str(&key), NULL);
    }
    folder->rank_of_key = interner_ranks(&folder->keys);
}

static void add_child(struct folder *folder, uint32_t node, bool starts_longer_lines) {
    uint32_t key = folder->key_of[2 * folder->tree.nodes.items[node].function + starts_longer_lines];
    vector_push(&folder->children, (struct keyed){(uint64_t)folder->rank_of_key[key] << 32 | key, node});
}

static void add_children(struct folder *folder, const u32_vector *parents) {
    const struct call_node *nodes = folder->tree.nodes.items;
    VECTOR_FOR_EACH(parent, parents) {
        for (uint32_t child = nodes[*parent].first_child; child; child = nodes[child].next_sibling) {
            if (nodes[child].self > 0)
                add_child(folder, child, false);
            if (nodes[child].first_child)
                add_child(folder, child, true);
        }
    }
    sort_keyed(folder->children.items, folder->children.count);
    while (folder->children.count) {
        struct keyed child = vector_pop(&folder->children);
        vector_push(&folder->pending, (struct pending){(uint32_t)child.key, child.id, folder->prefix.length});
    }
}

// Siblings whose names fold to the same text are taken together.
static struct pending take_next(struct folder *folder, u32_vector *nodes) {
    struct pending next = vector_last(&folder->pending);
    nodes->count = 0;
    while (folder->pending.count && vector_last(&folder->pending).key == next.key &&
           vector_last(&folder->pending).prefix_length == next.prefix_length)
        vector_push(nodes, vector_pop(&folder->pending).node);
    return next;
}

static void write_lines(struct folder *folder, struct buffer *out) {
    AUTO_VECTOR u32_vector nodes = {0};
    vector_push(&nodes, 0);
    add_children(folder, &nodes);
    while (folder->pending.count && !out->write_error) {
        struct pending next = take_next(folder, &nodes);
        struct str key = interner_get(&folder->keys, next.key);
        folder->prefix.length = next.prefix_length;
        if (key.data[key.length - 1] == ';') {
            buffer_add_str(&folder->prefix, key);
            add_children(folder, &nodes);
            continue;
        }
        amount value = 0;
        VECTOR_FOR_EACH(node, &nodes)
            value += folder->tree.nodes.items[*node].self;
        buffer_add_str(out, buffer_str(&folder->prefix));
        buffer_add_bytes(out, key.data, key.length - 1);
        buffer_add_real(out, value);
        buffer_add_char(out, '\n');
    }
}

struct error *folded_write(const struct profile *profile, const struct write_options *options, struct buffer *out) {
    struct folder folder = {0};
    call_tree_build(&folder.tree, profile, options->measure, options->keep_lines);
    make_keys(&folder);
    write_lines(&folder, out);
    call_tree_free(&folder.tree);
    interner_free(&folder.keys);
    free(folder.key_of);
    free(folder.rank_of_key);
    vector_free(&folder.pending);
    vector_free(&folder.children);
    buffer_free(&folder.prefix);
    return NULL;
}
