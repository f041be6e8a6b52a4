// Turns the headers and rows of `perf script` into samples.
#pragma once

#include "format/perf_chains.h"
#include "format/perf_line.h"

struct perf_samples {
    struct profile *profile;
    struct perf_chains chains;

    struct sample sample; // the open one, whose stack is its root frame so far
    uint64_t task_hash;   // of the text that names its thread
    u32_vector frames;    // its rows, leaf first

    struct map tasks, kinds; // by a hash of their text
};

struct perf_samples perf_samples_for(struct profile *profile, struct perf_naming naming);
void perf_samples_open(struct perf_samples *samples, const struct perf_header *header);
// For a header whose event is that of the last one opened.
void perf_samples_open_alike(struct perf_samples *samples, const struct perf_header *header);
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
