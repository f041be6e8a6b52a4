// Turns "root;...;leaf" into a stack. A large file's lines share nearly all their frames with earlier ones, so a line
// is not split from its root: its longest known start is found from the leaf, by a 64-bit hash of that start's text.
#pragma once

#include "model/profile.h"

// A line on its way to becoming a stack. All zeros is an unused one, and one can be used again and again.
struct folded_search {
    struct str rest; // the longest start that has not been hashed yet
    bool has_rest;
    u64_vector block_sums;            // entry N covers the line's first N blocks
    VECTOR(struct text_start) starts; // the longest first
    size_t unknown_count;             // how many of them have been looked for in vain
    stack_id known;                   // the stack of the next one, once that has been found
};

struct folded_stacks {
    struct profile *profile;
    bool knows_every_stack;   // the profile has no other source, and no frame that two words name
    struct map frame_of_word; // by the word's hash
    // Most stacks directly follow their parent in the profile and are never met again. To keep this small, those enter
    // it only when a later line leaves them.
    struct map stack_of_start;
};

struct folded_stacks folded_stacks_for(struct profile *profile);
// Beginning and advancing only start to fetch the memory that finishing will read, so work on other lines between the
// calls. Advance any number of times. `text` must last until the finish.
void folded_search_begin(const struct folded_stacks *stacks, struct folded_search *search, struct str text);
void folded_search_advance(const struct folded_stacks *stacks, struct folded_search *search);
MUST_USE struct error *folded_search_finish(struct folded_stacks *stacks, struct folded_search *search,
                                            stack_id *stack);
void folded_search_free(struct folded_search *search);
void folded_stacks_free(struct folded_stacks *stacks);
