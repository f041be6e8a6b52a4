// Turns the rows of `perf script` into frames, remembering what it has seen: most rows of a large file are repeats.
// Texts are remembered by a 64-bit hash alone.
#pragma once

#include "format/format.h"

// Set the first two; the rest starts as zero.
struct perf_rows {
    struct profile *profile;
    struct perf_naming naming;

    struct map frame_of_row, frame_of_symbol;
};

// Adds the row's frames, leaf first. False when the line is not a row.
bool perf_rows_add(struct perf_rows *rows, struct str line, u32_vector *frames);
void perf_rows_free(struct perf_rows *rows);
