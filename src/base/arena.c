#include "base/arena.h"

#include "base/memory.h"

enum {
    FIRST_BLOCK_BYTES = 2048,
    LARGEST_BLOCK_BYTES = 1 << 20
};

struct arena_block {
    struct arena_block *previous;
    _Alignas(max_align_t) char bytes[];
};

static char *take(struct arena *arena, size_t size, size_t alignment) {
    size_t padding = -(uintptr_t)arena->next & (alignment - 1);
    if (!arena->next || padding + size > arena->left) {
        size_t block_size = MAX(size, MIN(arena->total + FIRST_BLOCK_BYTES, LARGEST_BLOCK_BYTES));
        struct arena_block *block = xmalloc(sizeof(*block) + block_size);
        block->previous = arena->blocks;
        *arena = (struct arena){block, block->bytes, block_size, arena->total + block_size};
        padding = 0;
    }
    char *memory = arena->next + padding;
    arena->next = memory + size;
    arena->left -= padding + size;
    return memory;
}

void *arena_allocate(struct arena *arena, size_t size) {
    return memset(take(arena, size, _Alignof(max_align_t)), 0, size);
}

struct str arena_copy(struct arena *arena, struct str text) {
    char *copy = take(arena, text.length + 1, sizeof(uint32_t));
    if (text.length)
        memcpy(copy, text.data, text.length);
    copy[text.length] = '\0';
    return (struct str){copy, text.length};
}

void arena_free(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *previous = arena->blocks->previous;
        free(arena->blocks);
        arena->blocks = previous;
    }
    *arena = (struct arena){0};
}
