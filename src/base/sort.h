// A stable sort by a 64-bit key, several times quicker than qsort() with its call for each comparison.
#pragma once

#include "base/compiler.h"

struct keyed {
    uint64_t key;
    uint32_t id;
};

void sort_keyed(struct keyed *items, size_t count);
