// The natively compiled walker: for stopped threads, snapshots and copies of stacks.
#pragma once

#include "walk/frame.h"
#include "walk/process.h"
#include "walk/registers_x86_64.h"
#include "walk/rule.h"

#include <stddef.h>

// The target, as the walker sees it.
struct walk_source {
    void *context;
    // Reads all `size` bytes, or returns false. Stacks are asked for in aligned pieces of 1 KB first.
    bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
    // `code` arrives zeroed, which means unknown. For a mapped file, see unwind_rows_find().
    void (*find_code)(void *context, uint64_t address, struct walk_code *code);
};

struct walk_request {
    struct walk_source source;
    const struct walk_process *process; // NULL for a native process
    struct walk_registers registers;
    uint32_t tid; // as the process itself sees it
    bool is_late; // the thread has run on since the sample: only the stack is as it was
};

// Writes at most `capacity` frames, leaf first, and their number. It allocates nothing and keeps no state.
// A pc in unknown code is not among the frames.
enum walk_end walk_stack(const struct walk_request *request, struct walk_frame *frames, size_t capacity,
                         size_t *frame_count);

// The rule for `pc`, which counts from the table's base. Outside the table it is UNWIND_NONE.
struct unwind_rule unwind_rows_find(const struct unwind_row *rows, size_t row_count, uint64_t pc);
