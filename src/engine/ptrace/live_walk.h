// Runs the walker on a live thread that is standing still, reading its memory a page at a time.
#pragma once

#include "engine/ptrace/code_view.h"

enum {
    LIVE_PAGE_SIZE = 4096,
    LIVE_PAGE_COUNT = 64,
};

// Large: allocate one for each sampling thread.
struct live_walk {
    pid_t tid;
    const struct code_view *view; // may be NULL
    uint64_t stack_page;          // where the walk began
    uint64_t page_addresses[LIVE_PAGE_COUNT];
    uint8_t pages[LIVE_PAGE_COUNT][LIVE_PAGE_SIZE];

    enum walk_end end;
    size_t frame_count;
    struct walk_frame frames[WALK_MAX_FRAMES];
};

// Forgets the memory that was read for the last thread.
void live_walk_begin(struct live_walk *walk, pid_t tid, const struct code_view *view, uint64_t sp);
bool live_walk_read(struct live_walk *walk, uint64_t address, void *buffer, size_t size);
// Fills `end`, `frame_count` and `frames`.
void live_walk_run(struct live_walk *walk, const struct walk_registers *registers, pid_t inner_tid);
