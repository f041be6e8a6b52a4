// A process's code as it was at one moment: what the sampling threads walk by while the recorder goes on changing
// the process itself. It never changes, and any thread may hold it.
#pragma once

#include "runtime/process.h"
#include "walk/walk.h"

#include <stdatomic.h>

struct code_range {
    uint64_t start, end;
    struct object *object; // NULL for anonymous code and unreadable files
    bool is_jit;
    uint64_t rows_base; // the address in the process from which `rows` count
    const struct unwind_row *rows;
    size_t row_count;
    uint64_t inode, path_hash;
};

struct code_view {
    atomic_uint holders;
    uint64_t serial;  // for its maker to set
    bool has_own_ids; // it lives in a PID namespace below wick's
    struct walk_process walk;
    size_t range_count;
    struct code_range ranges[];
};

// Builds any unwind table that is still missing, so it may be slow.
struct code_view *code_view_new(const struct process *process);
// Both accept NULL.
struct code_view *code_view_hold(struct code_view *view);
void code_view_release(struct code_view *view);

const struct code_range *code_view_find(const struct code_view *view, uint64_t address);
void code_view_find_code(const struct code_view *view, uint64_t address, struct walk_code *code);

// Whether the files under these frames are still mapped there: dlclose and dlopen can put another in the same place.
bool code_view_still_holds(const struct code_view *view, pid_t tid, const struct walk_frame *frames, size_t count);
