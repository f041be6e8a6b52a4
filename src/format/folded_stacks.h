// Turns "root;...;leaf" into a stack. A large file's lines share nearly all their frames with earlier ones, so a line
// is not split from its root: its longest known start is found from the leaf, by a 64-bit hash of that start's text.
#pragma once

#include "base/scan.h"
#include "model/profile.h"

// A line on its way to becoming a stack. All zeros is an unused one, and one can be used again and again.
struct folded_search {
    struct str rest; // the longest start that has not been hashed yet
    bool has_rest;
    u64_vector block_hashes;          // entry N covers the line's first N blocks
    VECTOR(struct text_start) starts; // the longest first
};

// Set the first two; the rest starts as zero.
struct folded_stacks {
    struct profile *profile;
    const struct scanner *scanner;

    struct map frame_of_word;    // by the word's hash
    struct id_index starts;      // stacks, by the low half of their text's hash
    u32_vector high_hash_halves; // by stack
};

// Starts fetching the memory that finishing will read, so finish the line before meanwhile. `text` must last until
// then.
void folded_search_begin(const struct folded_stacks *stacks, struct folded_search *search, struct str text);
MUST_USE struct error *folded_search_finish(struct folded_stacks *stacks, struct folded_search *search,
                                            stack_id *stack);
void folded_search_free(struct folded_search *search);
void folded_stacks_free(struct folded_stacks *stacks);
