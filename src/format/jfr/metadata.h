// The types of a JFR chunk, which each chunk describes in its metadata event. All zeros is no types.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "format/jfr/numbers.h"
#include "format/jfr/pool.h"

enum jfr_encoding {
    JFR_RECORD,
    JFR_STRING,
    JFR_BOOLEAN,
    JFR_BYTE,
    JFR_FLOAT,
    JFR_DOUBLE,
    JFR_SHORT, // these four are variable-length numbers
    JFR_CHAR,
    JFR_INT,
    JFR_LONG,
};

enum jfr_meaning {
    JFR_PLAIN,
    JFR_TIMESPAN,
    JFR_TIMESTAMP,
};

// What a type's constants are remembered as.
enum jfr_cache {
    JFR_CACHES_TEXT,
    JFR_CACHES_LABELS,
    JFR_CACHES_STACK,
};

struct jfr_field {
    const char *name;
    struct jfr_type *type;
    bool is_constant; // the value is a key into its type's pool
    bool is_array;
    bool is_unsigned;
    enum jfr_meaning meaning;
    int64_t unit_ns; // of a time; 0 for ticks
};

struct jfr_type {
    uint64_t id;
    const char *name;
    enum jfr_encoding encoding;
    enum jfr_cache cache;
    VECTOR(struct jfr_field) fields;
    bool is_all_numbers; // a record whose every field is one variable-length number

    // These are about the chunk at hand.
    struct jfr_pool pool;
    uint64_t event_count;
    struct jfr_plan *plan; // see events.h
};

struct jfr_metadata {
    struct arena arena;
    VECTOR(struct jfr_type *) types;
    struct map by_id;
};

// `body` starts at the event's table of strings.
MUST_USE struct error *jfr_metadata_parse(struct jfr_metadata *metadata, struct cursor body);
void jfr_metadata_free(struct jfr_metadata *metadata);

// NULL if there is no such type.
struct jfr_type *jfr_type_named(const struct jfr_metadata *metadata, const char *name);

#define JFR_NO_FIELD SIZE_MAX
size_t jfr_field_index(const struct jfr_type *type, const char *name);

// Passes a string, and adds its text to `out` unless that is NULL. If it refers to the pool of strings instead, the
// result is its key there, and otherwise 0.
uint64_t jfr_string(struct cursor *cursor, struct buffer *out);
