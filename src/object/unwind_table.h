// An object's unwind rows, as the walker searches them.
#pragma once

#include "walk/rule.h"

#include <stddef.h>
#include <stdint.h>

struct unwind_table {
    uint64_t base; // The file's address that each row's `pc` counts from.
    const struct unwind_row *rows;
    size_t row_count;
};
