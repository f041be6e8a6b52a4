#include "engine/ptrace/code_view.h"

#include "base/hash.h"
#include "base/memory.h"
#include "object/object.h"
#include "object/unwind_table.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

// Leaves out " (deleted)", since deleting a file does not change its code.
static uint64_t hash_link(pid_t tid, const struct code_range *range) {
    static const char deleted[] = " (deleted)";
    char name[96];
    char target[PATH_MAX];
    snprintf(name, sizeof name, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, range->start, range->end);
    ssize_t length = readlink(name, target, sizeof target);
    if (length <= 0)
        return 0;
    ssize_t stem = length - (ssize_t)strlen(deleted);
    return hash_bytes(target,
                      (size_t)(stem > 0 && memcmp(target + stem, deleted, strlen(deleted)) == 0 ? stem : length));
}

static struct code_range describe(const struct process *process, const struct mapping *mapping) {
    struct code_range range = {.start = mapping->start, .end = mapping->end, .is_jit = mapping->is_jit};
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
    range.link = hash_link(process->live_tid, &range);
    return range;
}

struct code_view *code_view_new(const struct process *process) {
    struct code_view *view = xcalloc(1, sizeof *view + process->mapping_count * sizeof view->ranges[0]);
    atomic_init(&view->holders, 1);
    view->has_own_ids = process->inner_pid != process->pid;
    view->walk = *process->walk;
    view->range_count = process->mapping_count;
    for (size_t i = 0; i < view->range_count; i++)
        view->ranges[i] = describe(process, &process->mappings[i]);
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
        bool is_new = range && range->link != 0;
        for (size_t j = 0; is_new && j < checked_count; j++)
            is_new = checked[j] != range;
        if (!is_new)
            continue;
        if (hash_link(tid, range) != range->link)
            return false;
        checked[checked_count++] = range;
    }
    return true;
}
