// Allocation that cannot fail: when memory runs out wick says so and exits with status 1.
#pragma once

#include <stdlib.h>
#include <unistd.h>

#include "base/compiler.h"

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    MOST_COPIED_BYTES = 16 << 20 // a larger block grows by remapping its pages
};

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *memory, size_t count, size_t size);
// Zeros for a hash table, all of which will soon be touched at random.
NEVER_NULL void *xcalloc_table(size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void out_of_memory(void);

static inline void free_pointer(void *variable) {
    free(*(void **)variable);
}

static inline void close_descriptor(const int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
}

#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_descriptor)

// Hands an AUTO_FREE pointer, or an AUTO_CLOSE descriptor, over to a new owner.
#define TAKE(variable) TAKE_LEAVING(variable, NULL)
#define TAKE_FD(variable) TAKE_LEAVING(variable, -1)
#define TAKE_LEAVING(variable, empty)            \
    ({                                           \
        __typeof__(variable) taken = (variable); \
        (variable) = (empty);                    \
        taken;                                   \
    })
