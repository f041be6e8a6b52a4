// A growable array. All zeros is an empty one; growing moves the items.
//
//     AUTO_VECTOR VECTOR(uint32_t) ids = {0};
//     vector_push(&ids, 7);
//     VECTOR_FOR_EACH(id, &ids) use(*id);
#pragma once

#include "base/memory.h"

#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

#define AUTO_VECTOR AUTO_FREE
#define VECTOR_ITEM_SIZE(vector) sizeof(__typeof__(*(vector)->items))

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
void vector_zero(void *items, size_t from, size_t to, size_t item_size);

#define vector_reserve(vector, needed)                 \
    ((void)(UNLIKELY((needed) > (vector)->capacity) && \
            ((vector)->items =                         \
                 vector_grow((vector)->items, &(vector)->capacity, (needed), VECTOR_ITEM_SIZE(vector)))))

// Variadic, so that the item may be a compound literal.
#define vector_push(vector, ...)                                  \
    do {                                                          \
        __typeof__(*(vector)->items) pushed_item = (__VA_ARGS__); \
        vector_reserve(vector, (vector)->count + 1);              \
        (vector)->items[(vector)->count++] = pushed_item;         \
    } while (0)

// Sets the count; new items are zero.
#define vector_resize(vector, new_count)                                                        \
    do {                                                                                        \
        size_t resized_count = (new_count);                                                     \
        vector_reserve(vector, resized_count);                                                  \
        vector_zero((vector)->items, (vector)->count, resized_count, VECTOR_ITEM_SIZE(vector)); \
        (vector)->count = resized_count;                                                        \
    } while (0)

#define vector_last(vector) ((vector)->items[(vector)->count - 1])
#define vector_pop(vector) ((vector)->items[--(vector)->count])
#define vector_free(vector) (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)
#define vector_sort(vector, compare) \
    ((vector)->count > 1 ? qsort((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), compare) : (void)0)

// `item` points at each in turn. The vector must not grow meanwhile.
#define VECTOR_FOR_EACH(item, vector) \
    for (__typeof__(*(vector)->items) *item = (vector)->items; item && item < (vector)->items + (vector)->count; item++)

typedef VECTOR(uint32_t) u32_vector;
typedef VECTOR(uint64_t) u64_vector;
typedef VECTOR(const char *) text_vector;
