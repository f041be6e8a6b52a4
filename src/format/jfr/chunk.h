// One chunk of a JFR file, and the reading of its values by their types.
//
// A chunk stands alone. After its header come events, each with its size and type. Type 0 is the metadata, and type 1
// a checkpoint, which adds to the pools of constants (threads, classes, stacks) that other events name by key.
#pragma once

#include "format/jfr/metadata.h"
#include "model/profile.h"

struct jfr_chunk {
    struct profile *profile;
    struct jfr_metadata metadata;
    struct cursor bytes; // all of it, header included
    bool is_cut;
    int64_t start_ns, start_ticks;
    double ns_per_tick;
    labels_id process_labels;
    struct jfr_type *string_type; // may be NULL
    bool has_native_frames;       // async-profiler wrote it
    uint64_t missing_constants;   // how many times a key has been in no pool
    struct jfr_stacks *stacks;    // see stacks.h
};

// NULL for a key that the pool lacks. Key 0 then means no value.
static inline struct jfr_constant *jfr_find_constant(struct jfr_chunk *chunk, const struct jfr_type *type,
                                                     uint64_t key) {
    struct jfr_constant *constant = jfr_pool_find(&type->pool, key);
    chunk->missing_constants += !constant && key != 0;
    return constant;
}

static inline struct cursor jfr_cursor_at(const struct jfr_chunk *chunk, uint64_t offset) {
    struct cursor cursor = chunk->bytes;
    cursor_seek(&cursor, offset);
    return cursor;
}

// `body` follows the event's type. False if it is damaged.
bool jfr_read_checkpoint(struct jfr_chunk *chunk, struct cursor body);

// Goes through the primitive values and keys in a field, depth first.
enum {
    JFR_MAX_NESTING = 12
};

struct jfr_values {
    size_t depth;
    struct jfr_level {
        const struct jfr_field *field, *end; // the field at hand, among its record's
        uint64_t index, count;               // of its elements; one unless it is an array
    } levels[JFR_MAX_NESTING];
};

void jfr_values_start(struct jfr_values *values, const struct jfr_field *field, struct cursor *cursor);
// The field of the next value, which the caller must then pass; NULL at the end. `levels` is its path.
const struct jfr_field *jfr_values_next(struct jfr_values *values, struct cursor *cursor);

// Passes one primitive value or key. Gives a whole number, the bits of a real one, or the offset of a string.
uint64_t jfr_read_value(const struct jfr_field *field, struct cursor *cursor);
// Passes a field. Gives the same, or the offset of an array or a record.
uint64_t jfr_read_field(const struct jfr_field *field, struct cursor *cursor);

// A field of the record at `record`, by name. NULL if there is no such field.
const struct jfr_field *jfr_get(const struct jfr_type *type, struct cursor record, const char *name, uint64_t *value);

// A time in ns, since 1970 for a timestamp. INT64_MAX is "forever", and NO_TIME no time.
int64_t jfr_time(const struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t value);
