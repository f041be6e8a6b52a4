// Scans of large texts, with vector instructions where the processor has them. WICK_PORTABLE=1 turns those off.
#pragma once

#include "base/str.h"

struct scanner {
    // The offset just past the first line feed that is followed by something other than a tab, or STR_NOT_FOUND.
    size_t (*end_of_tabbed_lines)(struct str text);
    // The same value as hash_bytes_seeded().
    uint64_t (*hash)(const void *bytes, size_t length, uint64_t seed);
};

const struct scanner *scanner_best(void);

extern const struct scanner scanner_portable;
extern const struct scanner scanner_avx2;
