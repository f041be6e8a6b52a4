// Runs the natively compiled walker on a process.
#pragma once

#include "runtime/process.h"
#include "walk/walk.h"

// The walker's find_code seam: fills a zeroed `code` from the process's mappings and their objects' tables.
void process_find_code(const struct process *process, uint64_t address, struct walk_code *code);

// A piece of a thread's stack as it was at a sample.
struct stack_copy {
    uint64_t address;
    const void *bytes;
    size_t size;
};

// Walks a stack after its thread has run on. Stack words come from the copy alone; beyond it the walk stops.
enum walk_end process_walk_copy(const struct process *process, const struct walk_registers *registers,
                                struct stack_copy stack, struct walk_frame *frames, size_t capacity, size_t *count);
