// The call tree in V8's CPU and heap profiles (the DevTools protocol's Profiler and HeapProfiler domains), in each of
// its layouts: a list of nodes that name their children or their parent, or nodes nested under a `head`.
#pragma once

#include "format/json_profile.h"

// A stack that is not known: its node, or one of the callers, is missing.
#define V8_NO_STACK UINT32_MAX

struct v8_node {
    int64_t id;
    uint64_t self; // hitCount, or selfSize in bytes
    string_id name, file;
    uint32_t line;
    uint32_t parent; // an index, or UINT32_MAX
    stack_id stack;  // set by v8_tree_resolve()
    bool has_name;
};

struct v8_link {
    int64_t parent, child;
};

// Set `profile`; the rest starts as zero.
struct v8_tree {
    struct profile *profile;
    VECTOR(struct v8_node) nodes;
    VECTOR(struct v8_link) links;
    struct map index_of_id;
    struct buffer path;

    // A CPU profile's samples.
    VECTOR(int64_t) samples;   // node ids
    VECTOR(long double) times; // in microseconds
    bool times_are_deltas;
    bool is_nested;
    bool samples_are_cut;
    long double start, end;
};

void v8_tree_free(struct v8_tree *tree);

// Reads one node, and those nested in it.
void v8_tree_read_node(struct v8_tree *tree, struct json_reader *json);
// Reads a member of a CPU profile, or of a piece of one, whose key has just been read. Others are skipped.
void v8_tree_read_member(struct v8_tree *tree, struct json_reader *json, struct str key);

// Gives each node its stack, once all are read. A node without a caller is a root only if the tree `is_whole`.
void v8_tree_resolve(struct v8_tree *tree, bool is_whole);
// NULL if there is none.
struct v8_node *v8_tree_find(const struct v8_tree *tree, int64_t id);
// The stack of a sample in this node, or V8_NO_STACK.
stack_id v8_tree_sample_stack(struct v8_tree *tree, const struct v8_node *node);

// Adds a resolved tree's samples to its profile and returns how many. Those with no stack are counted in `orphans`.
size_t v8_tree_add_cpu_samples(struct v8_tree *tree, labels_id labels, size_t *orphans);
