#include "base/vector.h"

#include <string.h>

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    *capacity = MAX(MAX(needed, *capacity * 2), 8);
    // Room that is never touched costs nothing, and spares the copies.
    if (*capacity >= HUGE_PAGE_BYTES / item_size)
        *capacity = MAX(*capacity, MOST_COPIED_BYTES / item_size);
    return xrealloc(items, *capacity, item_size);
}

void vector_zero(void *items, size_t from, size_t to, size_t item_size) {
    if (to > from)
        memset((char *)items + from * item_size, 0, (to - from) * item_size);
}
