// A segment's names as a reader sees them. They are loaded without hashing, and only those that an answer needs are
// carried into its profile.
#pragma once

#include "base/cursor.h"
#include "model/profile.h"

// Set `profile`; the rest starts as zero.
struct segment_dictionary {
    struct profile *profile;
    VECTOR(struct str) strings; // in the segment's mapping
    VECTOR(struct frame) frames;
    VECTOR(struct stack_node) stacks;
    VECTOR(struct label) labels;
    u32_vector label_set_ends; // in `labels`
    u32_vector carried_frames, carried_stacks, path;
};

// Reads the names at the start of a record's body, which fails if an id is out of range.
void segment_dictionary_extend(struct segment_dictionary *dictionary, struct cursor *body);
const struct label *segment_dictionary_labels(const struct segment_dictionary *dictionary, labels_id set,
                                              size_t *count);
// These give ids in the profile.
string_id segment_dictionary_carry_string(struct segment_dictionary *dictionary, string_id id);
stack_id segment_dictionary_carry_stack(struct segment_dictionary *dictionary, stack_id id);
void segment_dictionary_free(struct segment_dictionary *dictionary);

// A varint that must be less than `limit`.
static inline uint32_t cursor_id_below(struct cursor *cursor, size_t limit) {
    uint64_t id = cursor_varint(cursor);
    if (id < limit)
        return (uint32_t)id;
    cursor_fail(cursor);
    return 0;
}
