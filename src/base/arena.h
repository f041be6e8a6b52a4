// Many small allocations that never move and are freed together. All zeros is an empty arena.
#pragma once

#include "base/str.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t total; // bytes taken from the heap
};

// Zeroed, and aligned for any type.
void *arena_allocate(struct arena *arena, size_t size);
// A copy that starts on a multiple of four and is followed by a NUL.
struct str arena_copy(struct arena *arena, struct str text);
void arena_free(struct arena *arena);
