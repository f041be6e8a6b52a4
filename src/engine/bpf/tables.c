#include "engine/bpf/tables.h"

#include "base/vector.h"
#include "engine/bpf/programs.h"
#include "object/object.h"
#include "object/unwind_table.h"

#include <bpf/bpf.h>
#include <string.h>

enum {
    MOST_IDLE_NODES = 4096 // 16 MB
};

typedef VECTOR(struct unwind_row) row_vector;

static struct error *store_node(struct tables *tables, const void *items, size_t size, struct node_run *nodes) {
    union bpf_node node;
    memcpy(&node, items, size);
    memset((char *)&node + size, 0xff, sizeof node - size);
    uint32_t id = tables->last_id + 1;
    int failure = bpf_map_store(tables->map, &id, &node, BPF_ANY);
    if (failure != 0)
        return error_errno(failure, "cannot give the kernel an unwind table");
    tables->last_id = id;
    if (nodes->count++ == 0)
        nodes->first = id;
    return NULL;
}

// Stores one level of the tree, and fills `links` with the rows of the level above it.
static struct error *store_level(struct tables *tables, const struct unwind_row *rows, size_t count,
                                 struct node_run *nodes, row_vector *links) {
    for (size_t first = 0; first < count; first += NODE_ROWS) {
        TRY(store_node(tables, rows + first, MIN(count - first, NODE_ROWS) * sizeof *rows, nodes));
        vector_push(links,
                    (struct unwind_row){rows[first].pc, {.offset = (int32_t)tables->last_id, .kind = NODE_LINK}});
    }
    return NULL;
}

static struct error *store_rows(struct tables *tables, const struct unwind_row *rows, size_t count,
                                struct node_run *nodes) {
    AUTO_FREE struct unwind_row *level = NULL;
    do {
        AUTO_VECTOR row_vector links = {0};
        TRY(store_level(tables, rows, count, nodes, &links));
        free(level);
        rows = level = TAKE(links.items);
        count = links.count;
    } while (count > 1);
    return NULL;
}

void tables_delete(struct tables *tables, struct node_run nodes) {
    for (uint32_t id = nodes.first; id != nodes.first + nodes.count; id++)
        bpf_map_delete_elem(tables->map, &id);
}

static struct error *load_table(struct tables *tables, struct object *object, struct table *table) {
    const struct unwind_table *rows = NULL;
    struct error *unreadable = object_unwind_table(object, &rows);
    if (unreadable) {
        // Stacks through this file will say that it has no unwind information.
        error_free(unreadable);
        return NULL;
    }
    table->base = rows->base;
    struct error *error = store_rows(tables, rows->rows, rows->row_count, &table->nodes);
    if (error)
        tables_delete(tables, table->nodes);
    return error;
}

struct error *tables_acquire(struct tables *tables, struct object *object, struct table **table) {
    uint64_t id = object_info(object)->id;
    *table = map_get_pointer(&tables->by_object, id);
    if (*table) {
        if ((*table)->users++ == 0)
            tables->idle_nodes -= (*table)->nodes.count + 1;
        return NULL;
    }
    AUTO_FREE struct table *loaded = xcalloc(1, sizeof *loaded);
    *loaded = (struct table){.object_id = id, .users = 1};
    TRY(load_table(tables, object, loaded));
    *table = TAKE(loaded);
    map_put_pointer(&tables->by_object, id, *table);
    return NULL;
}

static bool evict_oldest(struct tables *tables) {
    struct table *oldest = NULL;
    MAP_FOR_EACH(entry, &tables->by_object) {
        struct table *table = entry->pointer;
        if (table->users == 0 && (!oldest || table->last_use < oldest->last_use))
            oldest = table;
    }
    if (!oldest)
        return false;
    tables->idle_nodes -= oldest->nodes.count + 1;
    tables_delete(tables, oldest->nodes);
    map_remove(&tables->by_object, oldest->object_id);
    free(oldest);
    return true;
}

void tables_release(struct tables *tables, struct table *table) {
    if (--table->users > 0)
        return;
    table->last_use = ++tables->clock;
    tables->idle_nodes += table->nodes.count + 1;
    while (tables->idle_nodes > MOST_IDLE_NODES && evict_oldest(tables))
        continue;
}

struct error *tables_store_mappings(struct tables *tables, const struct bpf_mapping *mappings, size_t count,
                                    struct node_run *nodes) {
    *nodes = (struct node_run){0};
    for (size_t first = 0; first < count && nodes->count < MAX_MAPPING_NODES; first += NODE_MAPPINGS)
        TRY(store_node(tables, mappings + first, MIN(count - first, NODE_MAPPINGS) * sizeof *mappings, nodes));
    return NULL;
}

void tables_free(struct tables *tables) {
    MAP_FOR_EACH(entry, &tables->by_object)
        free(entry->pointer);
    map_free(&tables->by_object);
}
