#include "engine/bpf/images.h"

#include "base/units.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

enum {
    MOST_REPLACED_RANGES = 16
};

// Some code is kept from the kernel for this long, to be walked in user space: what has replaced other code, since it
// may well be replaced again, and the JIT code of what may be a runtime that is still starting.
#define UNSETTLED_NS ((uint64_t)SECOND)

struct image *images_find(const struct images *images, pid_t pid) {
    return map_get_pointer(&images->by_pid, (uint64_t)pid);
}

void images_list(const struct images *images, pid_vector *pids) {
    MAP_FOR_EACH(entry, &images->by_pid)
        vector_push(pids, (pid_t)entry->key);
}

struct error *images_add(struct images *images, struct process *process, bool is_known, bool is_held) {
    struct image *image = xcalloc(1, sizeof *image);
    image->process = process;
    image->sent.is_held = is_held;
    process->engine_state = image;
    map_put_pointer(&images->by_pid, (uint64_t)process->pid, image);
    int failure = is_known ? 0 : bpf_map_store(images->map, &process->pid, &image->sent, BPF_NOEXIST);
    if (failure != 0 && failure != EEXIST)
        return error_errno(failure, "cannot follow process %d", process->pid);
    return NULL;
}

static void release_tables(struct images *images, table_vector *tables) {
    VECTOR_FOR_EACH(table, tables)
        tables_release(&images->tables, *table);
    vector_free(tables);
}

static struct node_run mapping_nodes(const struct image *image) {
    return (struct node_run){image->sent.mappings, image->sent.mapping_nodes};
}

static void free_image(struct image *image) {
    vector_free(&image->tables);
    vector_free(&image->mappings);
    vector_free(&image->replaced);
    free(image);
}

void images_remove(struct images *images, struct image *image) {
    pid_t pid = image->process->pid;
    if (!image->has_exited)
        bpf_map_delete_elem(images->map, &pid);
    tables_delete(&images->tables, mapping_nodes(image));
    release_tables(images, &image->tables);
    map_remove(&images->by_pid, (uint64_t)pid);
    image->process->engine_state = NULL;
    free_image(image);
}

void images_free(struct images *images) {
    MAP_FOR_EACH(entry, &images->by_pid)
        free_image(entry->pointer);
    map_free(&images->by_pid);
    vector_free(&images->queue);
    tables_free(&images->tables);
}

void images_touch(struct images *images, struct image *image) {
    image->is_changed = true;
    // A runtime's frames can be read only at the sample.
    bool is_due = image->is_wanted || image->process->walk->runtime != WALK_RUNTIME_NONE;
    if (is_due && !image->is_queued) {
        image->is_queued = true;
        vector_push(&images->queue, image->process->pid);
    }
}

void images_expect_twin_timers(struct images *images) {
    images->has_twin_timers = true;
    MAP_FOR_EACH(entry, &images->by_pid)
        images_touch(images, entry->pointer);
}

static bool is_unsettled(const struct image *image, const struct mapping *mapping, uint64_t now) {
    if (image->process->walk->runtime != WALK_RUNTIME_NONE)
        return false;
    if (mapping->is_jit && image->sent.is_starting)
        return true;
    VECTOR_FOR_EACH(range, &image->replaced) {
        if (mapping->start < range->end && range->start < mapping->end && now < range->time_ns + UNSETTLED_NS)
            return true;
    }
    return false;
}

static void append_mapping(bpf_mapping_vector *list, struct bpf_mapping mapping) {
    struct bpf_mapping *last = list->count > 0 ? &vector_last(list) : NULL;
    if (last && last->end == mapping.start && last->kind == mapping.kind && last->root == mapping.root &&
        last->base == mapping.base)
        last->end = mapping.end;
    else
        vector_push(list, mapping);
}

static struct error *list_mappings(struct images *images, struct image *image, bpf_mapping_vector *list,
                                   table_vector *tables) {
    const struct process *process = image->process;
    uint64_t now = (uint64_t)clock_ns(CLOCK_MONOTONIC);
    image->sent.is_starting = process->walk->runtime == WALK_RUNTIME_NONE && now < image->library_ns + UNSETTLED_NS;
    image->withholds = image->sent.is_starting;
    for (size_t i = 0; i < process->mapping_count; i++) {
        const struct mapping *mapping = &process->mappings[i];
        struct bpf_mapping entry = {mapping->start, mapping->end,
                                    .kind = mapping->is_jit ? WALK_CODE_ANONYMOUS : WALK_CODE_FILE};
        if (is_unsettled(image, mapping, now)) {
            image->withholds = true;
            continue;
        }
        if (mapping->object) {
            struct table *table = NULL;
            TRY(tables_acquire(&images->tables, mapping->object, &table));
            vector_push(tables, table);
            entry.kind = WALK_CODE_FILE;
            entry.base = mapping->bias + table->base;
            entry.root = table_root(table);
        }
        append_mapping(list, entry);
    }
    return NULL;
}

static bool are_equal(const bpf_mapping_vector *a, const bpf_mapping_vector *b) {
    return a->count == b->count && (a->count == 0 || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
}

static uint32_t last_stale_id(const struct image *image) {
    uint32_t id = image->last_id_before_exec;
    VECTOR_FOR_EACH(range, &image->replaced)
        id = MAX(id, range->last_stale_id);
    return id;
}

// An unchanged list keeps its id, and with it the rules that each CPU has cached.
static struct error *update_mappings(struct images *images, struct image *image) {
    AUTO_VECTOR bpf_mapping_vector list = {0};
    TRY(list_mappings(images, image, &list, &image->tables));
    if (are_equal(&list, &image->mappings) && image->sent.mappings > last_stale_id(image))
        return NULL;
    struct node_run nodes;
    TRY(tables_store_mappings(&images->tables, list.items, list.count, &nodes));
    image->sent.mappings = nodes.first;
    image->sent.mapping_nodes = nodes.count;
    free(image->mappings.items);
    image->mappings = list;
    list.items = NULL;
    return NULL;
}

static struct error *load_walkers(struct images *images, const struct image *image, enum walk_runtime runtime) {
    for (enum walk_trigger trigger = 0; trigger < TRIGGER_COUNT; trigger++) {
        if (images->uses_trigger[trigger] || (trigger == TRIGGER_PROBE && image->wants_probe_stacks))
            TRY(programs_load_walker(images->programs, trigger, runtime));
    }
    return NULL;
}

// A process whose runtime's walker is rejected is walked as a native one.
static struct error *update_runtime(struct images *images, struct image *image) {
    static const struct walk_process native;
    const struct walk_process *walk = image->process->walk;
    struct error *error = images->is_rejected[walk->runtime] ? NULL : load_walkers(images, image, walk->runtime);
    images->is_rejected[walk->runtime] |= error != NULL;
    if (images->is_rejected[walk->runtime])
        walk = &native;
    // Both are plain copies, so their padding is equal too.
    if (memcmp((const char *)walk, (const char *)&image->sent.process, sizeof *walk) != 0) {
        memcpy(&image->sent.process, walk, sizeof *walk);
        image->sent.revision = ++images->last_revision;
    }
    return error_wrap(error, "managed frames will be missing");
}

static struct error *send_image(struct images *images, struct image *image) {
    struct error *rejection = update_runtime(images, image);
    struct node_run old_nodes = mapping_nodes(image);
    table_vector old_tables = image->tables;
    image->tables = (table_vector){0};
    struct error *error = update_mappings(images, image);
    if (!error) {
        image->sent.has_twin_timers = images->has_twin_timers;
        // It is missing once the process has exited.
        int failure = bpf_map_store(images->map, &image->process->pid, &image->sent, BPF_EXIST);
        if (failure != 0 && failure != ENOENT)
            error = error_errno(failure, "cannot describe process %d to the kernel", image->process->pid);
    }
    if (old_nodes.first != image->sent.mappings)
        tables_delete(&images->tables, old_nodes);
    release_tables(images, &old_tables);
    image->sent_ns = (uint64_t)clock_ns(CLOCK_MONOTONIC);
    image->is_changed = false;
    return error_first(rejection, error);
}

struct error *images_flush(struct images *images) {
    struct error *error = NULL;
    VECTOR_FOR_EACH(pid, &images->queue) {
        struct image *image = images_find(images, *pid);
        if (!image || !image->is_queued)
            continue;
        image->is_queued = false;
        if (!image->has_exited && !image->sent.is_held)
            error = error_first(error, send_image(images, image));
    }
    images->queue.count = 0;
    return error;
}

void images_note_exec(struct images *images, struct image *image) {
    image->last_id_before_exec = images->tables.last_id;
    image->replaced.count = 0;
    image->sent.is_held = false;
    image->sent.has_probes = false;
    image->wants_probe_stacks = false;
}

static bool replaces_code(const struct process *process, const struct mapping *mapping) {
    for (size_t i = 0; i < process->mapping_count; i++) {
        const struct mapping *old = &process->mappings[i];
        if (old->start >= mapping->end || mapping->start >= old->end)
            continue;
        bool is_same = old->inode == mapping->inode &&
                       (old->inode == 0 || old->start - old->file_offset == mapping->start - mapping->file_offset);
        if (!is_same)
            return true;
    }
    return false;
}

void images_note_mapping(struct images *images, struct image *image, const struct mapping *mapping, uint64_t time_ns) {
    image->is_changed = true;
    if (mapping->inode != 0 && strstr(mapping->path, "memfd:") == NULL)
        image->library_ns = time_ns;
    if (!replaces_code(image->process, mapping))
        return;
    struct replaced_range range = {mapping->start, mapping->end, time_ns, images->tables.last_id};
    struct replaced_range *place = NULL;
    VECTOR_FOR_EACH(old, &image->replaced) {
        if (old->start == range.start && old->end == range.end) {
            *old = range;
            return;
        }
        if (!place || old->time_ns < place->time_ns)
            place = old;
    }
    if (place && image->replaced.count == MOST_REPLACED_RANGES)
        *place = range;
    else
        vector_push(&image->replaced, range);
}

static size_t first_stale_frame(const struct image *image, const struct bpf_stack_record *record,
                                const struct walk_frame *frames) {
    if (record->mappings <= image->last_id_before_exec)
        return record->frame_count > 0 ? 0 : SIZE_MAX;
    size_t first = SIZE_MAX;
    VECTOR_FOR_EACH(range, &image->replaced) {
        for (size_t i = 0; record->mappings <= range->last_stale_id && i < MIN(first, record->frame_count); i++) {
            bool has_pc = frames[i].type == WALK_FRAME_NATIVE || frames[i].type == WALK_FRAME_JIT;
            if (has_pc && frames[i].address >= range->start && frames[i].address < range->end)
                first = i;
        }
    }
    return first;
}

size_t images_note_walk(struct images *images, struct image *image, const struct bpf_stack_record *record,
                        const struct walk_frame *frames) {
    uint64_t time_ns = record->head.time_ns;
    // The end of an exec clears what was sent during it.
    bool was_cleared = record->mappings != image->sent.mappings && time_ns > image->sent_ns;
    bool may_have_settled =
        record->end == WALK_END_UNKNOWN_CODE && image->withholds && time_ns > image->sent_ns + UNSETTLED_NS / 4;
    image->is_wanted = true;
    if (image->is_changed || was_cleared || may_have_settled)
        images_touch(images, image);
    return first_stale_frame(image, record, frames);
}
