#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

_Noreturn void out_of_memory(void) {
    fputs("wick: out of memory; select less (--since, --last) or allow wick more memory\n", stderr);
    _exit(1);
}

static void *checked(void *memory) {
    if (!memory)
        out_of_memory();
    return memory;
}

// Most of the time of a large table goes to page faults and TLB misses, and a huge page costs a tenth of its small
// ones. The advice covers the block's whole mapping, since a split one could not grow by mremap().
static void *with_huge_pages(void *memory, size_t size) {
    if (size >= HUGE_PAGE_BYTES) {
        size_t before = (uintptr_t)memory % (size_t)getpagesize();
        madvise((char *)memory - before, before + malloc_usable_size(memory), MADV_HUGEPAGE);
    }
    return memory;
}

// Only the aligned part of a block can have huge pages.
static void *allocate_huge(size_t size) {
    void *memory = NULL;
    if (posix_memalign(&memory, HUGE_PAGE_BYTES, size) != 0)
        out_of_memory();
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

static size_t bytes_of(size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes))
        out_of_memory();
    return MAX(bytes, 1);
}

void *xmalloc(size_t size) {
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size) {
    size_t bytes = bytes_of(count, size);
    return with_huge_pages(checked(calloc(bytes, 1)), bytes);
}

// A fresh page that is read before it is written faults twice, so the zeros are written. The compiler would turn
// that back into calloc() if it inlined xrealloc().
void *xcalloc_table(size_t count, size_t size) {
    size_t bytes = bytes_of(count, size);
    return memset(bytes >= HUGE_PAGE_BYTES ? allocate_huge(bytes) : xrealloc(NULL, bytes, 1), 0, bytes);
}

NEVER_INLINE void *xrealloc(void *memory, size_t count, size_t size) {
    size_t bytes = bytes_of(count, size);
    if (bytes < HUGE_PAGE_BYTES || bytes > MOST_COPIED_BYTES)
        return with_huge_pages(checked(realloc(memory, bytes)), bytes);
    void *moved = allocate_huge(bytes);
    if (memory)
        memcpy(moved, memory, MIN(bytes, malloc_usable_size(memory)));
    free(memory);
    return moved;
}

char *xstrdup(const char *text) {
    return checked(strdup(text));
}

char *xasprintf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}
