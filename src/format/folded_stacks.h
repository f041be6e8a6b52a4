// Turns "root;...;leaf" into a stack. A large file's lines share nearly all their frames with earlier ones, so a line
// is not split from its root: its longest known start is found from the leaf, by a 64-bit hash of that start's text.
#pragma once

#include "base/scan.h"
#include "model/profile.h"

// Set the first two; the rest starts as zero.
struct folded_stacks {
    struct profile *profile;
    const struct scanner *scanner;

    struct map frame_of_word;    // by the word's hash
    struct id_index starts;      // stacks, by the low half of their text's hash
    u32_vector high_hash_halves; // by stack
    u64_vector block_hashes;     // of the line at hand: entry N covers its first N blocks
    VECTOR(struct text_start) unknown;
};

MUST_USE struct error *folded_stacks_parse(struct folded_stacks *stacks, struct str text, stack_id *stack);
void folded_stacks_free(struct folded_stacks *stacks);
