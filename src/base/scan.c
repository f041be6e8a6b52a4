#include "base/scan.h"

#include <stdlib.h>

#include "base/hash.h"

static size_t end_of_tabbed_lines(struct str text) {
    for (size_t offset = 0;;) {
        size_t found = str_find_char(str_skip(text, offset), '\n');
        if (found == STR_NOT_FOUND || offset + found + 1 == text.length)
            return STR_NOT_FOUND;
        offset += found + 1;
        if (text.data[offset] != '\t')
            return offset;
    }
}

const struct scanner scanner_portable = {end_of_tabbed_lines, hash_bytes_seeded};

const struct scanner *scanner_best(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && !getenv("WICK_PORTABLE"))
        return &scanner_avx2;
#endif
    return &scanner_portable;
}
