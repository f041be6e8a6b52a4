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

// Large tables are read at random and touched once, so their time goes to page faults and TLB misses. The advice
// covers the block's whole mapping, since a split one could not grow by mremap().
static void *with_huge_pages(void *memory, size_t size) {
    const size_t least_size = 4 << 20;
    if (size >= least_size) {
        size_t before = (uintptr_t)memory % (size_t)getpagesize();
        madvise((char *)memory - before, before + malloc_usable_size(memory), MADV_HUGEPAGE);
    }
    return memory;
}

void *xmalloc(size_t size) {
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size) {
    return with_huge_pages(checked(calloc(count ? count : 1, size ? size : 1)), count * size);
}

void *xrealloc(void *memory, size_t count, size_t size) {
    return with_huge_pages(checked(reallocarray(memory, count ? count : 1, size ? size : 1)), count * size);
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
