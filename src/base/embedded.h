// Files that the build puts into the program with wick_embed().
#pragma once

#include "base/str.h"

// The file's bytes as a `struct str`; a NUL follows them.
#define EMBEDDED_FILE(name)                                                   \
    ({                                                                        \
        extern const char embedded_##name##_start[], embedded_##name##_end[]; \
        str_between(embedded_##name##_start, embedded_##name##_end);          \
    })
