// Turns the headers and rows of `perf script` into samples, remembering what it has seen: most lines of a
// large file are repeats. Texts are remembered by a 64-bit hash alone.
#pragma once

#include "base/scan.h"
#include "format/format.h"
#include "format/perf_line.h"

// Set the first three; the rest starts as zero.
struct perf_samples {
    struct profile *profile;
    struct perf_naming naming;
    const struct scanner *scanner;

    struct sample sample; // the open one, whose stack is its root frame so far
    u32_vector frames;    // its rows, leaf first

    struct map tasks, rows, chains;
    struct buffer event; // the last one met, and its kind
    kind_id event_kind;
    bool event_has_period, knows_event;
};

void perf_samples_open(struct perf_samples *samples, const struct perf_header *header);
// False when the line is not a row.
bool perf_samples_add_row(struct perf_samples *samples, struct str line);
void perf_samples_close(struct perf_samples *samples);
// Closes the open sample with a whole call chain, each line of which ends in a line feed, and returns how many lines
// it has. If one is not a row, it does nothing and returns 0.
size_t perf_samples_close_with_chain(struct perf_samples *samples, struct str chain);
// Whether the open sample's outermost frame is what a cut would leave: one that has so far only been seen with a
// caller, or a new one in a thread whose chains all start at another.
bool perf_samples_lacks_root(const struct perf_samples *samples);
void perf_samples_free(struct perf_samples *samples);
