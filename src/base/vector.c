#include "base/vector.h"

#include <string.h>

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    *capacity = MAX(MAX(needed, *capacity * 2), 8);
    return xrealloc(items, *capacity, item_size);
}

void vector_zero(void *items, size_t from, size_t to, size_t item_size) {
    if (to > from)
        memset((char *)items + from * item_size, 0, (to - from) * item_size);
}
