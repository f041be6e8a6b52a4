// Keeps unwind tables and mapping lists in the kernel, as nodes of the `nodes` map. A table is shared by all the
// processes that map its file, and stays a while after the last of them, for programs that start again and again.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "engine/bpf/shared.h"

struct object;

// Consecutive node ids.
struct node_run {
    uint32_t first;
    uint32_t count;
};

struct table {
    uint64_t object_id;
    uint64_t base; // the file's address that its pcs count from
    struct node_run nodes;
    uint32_t users;
    uint64_t last_use;
};

struct tables {
    int map;
    uint32_t last_id; // of any node so far: ids only grow
    struct map by_object;
    size_t idle_nodes;
    uint64_t clock;
};

// The top node, or 0 for a file that has no rows.
static inline uint32_t table_root(const struct table *table) {
    return table->nodes.count > 0 ? table->nodes.first + table->nodes.count - 1 : 0;
}

MUST_USE struct error *tables_acquire(struct tables *tables, struct object *object, struct table **table);
void tables_release(struct tables *tables, struct table *table);

// Mappings past what MAX_MAPPING_NODES hold are left out.
MUST_USE struct error *tables_store_mappings(struct tables *tables, const struct bpf_mapping *mappings, size_t count,
                                             struct node_run *nodes);
void tables_delete(struct tables *tables, struct node_run nodes);

void tables_free(struct tables *tables);
