#include "base/id_index.h"

#include "base/memory.h"

void id_index_reserve(struct id_index *index, size_t count) {
    size_t capacity = MAX(index->capacity, 16);
    while (count * 4 > capacity * 3)
        capacity *= 2;
    if (capacity == index->capacity)
        return;
    struct id_slot *slots = xcalloc_table(capacity, sizeof(*slots));
    for (size_t i = 0; i < index->capacity; i++) {
        if (!index->slots[i].id_plus_one)
            continue;
        size_t position = index->slots[i].hash & (capacity - 1);
        while (slots[position].id_plus_one)
            position = (position + 1) & (capacity - 1);
        slots[position] = index->slots[i];
    }
    free(index->slots);
    index->slots = slots;
    index->capacity = capacity;
}

void id_index_free(struct id_index *index) {
    free(index->slots);
    *index = (struct id_index){0};
}
