#include "base/sort.h"

#include <string.h>

#include "base/memory.h"

enum {
    RUN = 12 // items that are sorted by insertion, before merging
};

static void sort_by_insertion(struct keyed *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        struct keyed item = items[i];
        size_t place = i;
        for (; place && items[place - 1].key > item.key; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

// Which side comes next cannot be predicted, so it is chosen without a branch.
static void merge(const struct keyed *items, size_t left_count, size_t count, struct keyed *out) {
    const struct keyed *left = items;
    const struct keyed *middle = items + left_count;
    const struct keyed *right = middle;
    const struct keyed *end = items + count;
    while (left < middle && right < end) {
        bool takes_right = right->key < left->key;
        *out++ = *(takes_right ? right : left);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(out, left, (size_t)(middle - left) * sizeof(*out));
    memcpy(out + (middle - left), right, (size_t)(end - right) * sizeof(*out));
}

void sort_keyed(struct keyed *items, size_t count) {
    for (size_t start = 0; start < count; start += RUN)
        sort_by_insertion(items + start, MIN(RUN, count - start));
    if (count <= RUN)
        return;
    AUTO_FREE struct keyed *spare = xrealloc(NULL, count, sizeof(*spare));
    struct keyed *from = items;
    for (size_t width = RUN; width < count; width *= 2) {
        struct keyed *to = from == items ? spare : items;
        for (size_t start = 0; start < count; start += 2 * width)
            merge(from + start, MIN(width, count - start), MIN(2 * width, count - start), to + start);
        from = to;
    }
    if (from != items)
        memcpy(items, from, count * sizeof(*items));
}
