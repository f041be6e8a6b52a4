// The part of Python's marshal format that pstats files use (CPython's Python/marshal.c).
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vector.h"

enum marshal_type {
    MARSHAL_INVALID,
    MARSHAL_END,
    MARSHAL_NONE,
    MARSHAL_NUMBER,
    MARSHAL_STRING,
    MARSHAL_TUPLE,
    MARSHAL_DICT
};

struct marshal_value {
    enum marshal_type type;
    double number;
    struct str string;
    uint32_t first_item, item_count; // of a tuple, in the reader's `items`
    size_t reference;                // its place among the values that may be referred to, plus one
};

// Set `cursor`, which fails on a fault; the rest starts as zero.
struct marshal_reader {
    struct cursor cursor;
    VECTOR(struct marshal_value) references;
    VECTOR(struct marshal_value) items;
};

// Reads a number, string or None, or the start of a container: a tuple's items follow, and a dict's keys and values
// follow until MARSHAL_END.
struct marshal_value marshal_next(struct marshal_reader *reader);
// Reads the next value whole. A tuple may only hold numbers and strings, and a dict is a fault.
struct marshal_value marshal_next_flat(struct marshal_reader *reader);
void marshal_reader_free(struct marshal_reader *reader);

#define MARSHAL_OPEN_DICT "{"
#define MARSHAL_CLOSE_DICT "0"
void marshal_add_tuple(struct buffer *out, uint32_t item_count);
void marshal_add_integer(struct buffer *out, int32_t value);
void marshal_add_real(struct buffer *out, double value);
void marshal_add_string(struct buffer *out, struct str text);
