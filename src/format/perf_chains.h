// Turns a whole call chain of `perf script` into a stack. A thread's chain mostly ends as its last one did, and then
// only the rows before that are read. One that does not is looked up whole, by a 64-bit hash.
#pragma once

#include "base/scan.h"
#include "format/perf_rows.h"

enum {
    PERF_RECENT_CHAINS = 64
};

// Set the first two; the rest starts as zero.
struct perf_chains {
    struct perf_rows rows;
    const struct scanner *scanner;

    struct map stack_of_chain; // with its count of lines in the high half
    u32_vector frames;
    VECTOR(struct new_row) new_rows;
    struct recent_chain {
        stack_id root;
        char *text;
        size_t capacity;               // the text lies at its end, so that a new start can take the old one's place
        VECTOR(struct chain_end) ends; // the shortest first
    } recent[PERF_RECENT_CHAINS];      // by a hash of the thread
};

// Each line of `chain` ends in a line feed. Pushes its frames on `stack`, and returns how many lines it has. If one is
// not a row, it leaves `stack` alone and returns 0.
size_t perf_chains_push(struct perf_chains *chains, struct str chain, uint64_t thread_hash, stack_id *stack);
void perf_chains_free(struct perf_chains *chains);
