#include "engine/ptrace/code_view.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/str.h"
#include "object/object.h"
#include "object/unwind_table.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

// The link is named by the range, so another file in its place either is not found or has another path.
static bool has_same_link(pid_t tid, const struct code_range *range) {
    char name[96];
    char target[PATH_MAX];
    snprintf(name, sizeof name, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, range->start, range->end);
    ssize_t length = readlink(name, target, sizeof target);
    struct str path = {target, (size_t)MAX(length, 0)};
    str_take_suffix(&path, " (deleted)");
    return hash_bytes(path.data, path.length) == range->path_hash;
}

static struct code_range describe(const struct mapping *mapping) {
    struct code_range range = {.start = mapping->start,
                               .end = mapping->end,
                               .is_jit = mapping->is_jit,
                               .inode = mapping->inode,
                               .path_hash = hash_bytes(mapping->path, strlen(mapping->path))};
    if (!mapping->object)
        return range;
    range.object = object_hold(mapping->object);
    const struct unwind_table *table = NULL;
    error_free(object_unwind_table(range.object, &table));
    if (table) {
        range.rows_base = mapping->bias + table->base;
        range.rows = table->rows;
        range.row_count = table->row_count;
    }
    return range;
}

struct code_view *code_view_new(const struct process *process) {
    struct code_view *view = xcalloc(1, sizeof *view + process->mapping_count * sizeof view->ranges[0]);
    atomic_init(&view->holders, 1);
    view->has_own_ids = process->inner_pid != process->pid;
    view->walk = *process->walk;
    view->range_count = process->mapping_count;
    for (size_t i = 0; i < view->range_count; i++)
        view->ranges[i] = describe(&process->mappings[i]);
    return view;
}

struct code_view *code_view_hold(struct code_view *view) {
    if (view)
        atomic_fetch_add(&view->holders, 1);
    return view;
}

void code_view_release(struct code_view *view) {
    if (!view || atomic_fetch_sub(&view->holders, 1) > 1)
        return;
    for (size_t i = 0; i < view->range_count; i++)
        object_release(view->ranges[i].object);
    free(view);
}

static int compare_with_range(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const struct code_range *range = item;
    return (address >= range->end) - (address < range->start);
}

const struct code_range *code_view_find(const struct code_view *view, uint64_t address) {
    return view ? bsearch(&address, view->ranges, view->range_count, sizeof view->ranges[0], compare_with_range) : NULL;
}

void code_view_find_code(const struct code_view *view, uint64_t address, struct walk_code *code) {
    const struct code_range *range = code_view_find(view, address);
    *code = (struct walk_code){0};
    if (!range)
        return;
    code->kind = range->is_jit ? WALK_CODE_ANONYMOUS : WALK_CODE_FILE;
    code->rule = unwind_rows_find(range->rows, range->row_count, address - range->rows_base);
}

bool code_view_still_holds(const struct code_view *view, pid_t tid, const struct walk_frame *frames, size_t count) {
    const struct code_range *checked[16];
    size_t checked_count = 0;
    for (size_t i = 0; i < count && checked_count < ARRAY_SIZE(checked); i++) {
        const struct code_range *range =
            frames[i].type == WALK_FRAME_NATIVE ? code_view_find(view, frames[i].address) : NULL;
        bool is_new = range && range->inode != 0;
        for (size_t j = 0; is_new && j < checked_count; j++)
            is_new = checked[j] != range;
        if (!is_new)
            continue;
        if (!has_same_link(tid, range))
            return false;
        checked[checked_count++] = range;
    }
    return true;
}
