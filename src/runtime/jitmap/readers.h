// The two files in which JIT compilers list their code for perf. Both grow while they are read, so each reader takes
// what is whole and returns how many bytes that was.
#pragma once

#include "runtime/jitmap/code_map.h"

// When some bytes were written, as far as is known.
struct time_span {
    uint64_t after_ns, until_ns;
};

// Lines of "START SIZE NAME" (tools/perf/Documentation/jit-interface.txt in Linux). They have no times of their own.
size_t perf_map_read(struct str bytes, struct time_span written, struct code_map *map);

// All zeros is the start of a file.
struct jitdump_reader {
    bool has_header, is_broken;
    bool has_own_clock;
    // The lines of the function that is about to be loaded.
    uint64_t lines_address;
    uint32_t first_line, line_count;
};

// Binary records (tools/perf/Documentation/jitdump-specification.txt in Linux).
size_t jitdump_read(struct jitdump_reader *reader, struct str bytes, struct time_span written, struct code_map *map);
