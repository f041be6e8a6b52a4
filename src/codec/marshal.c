#include "codec/marshal.h"

#include <math.h>

enum {
    FLAG_REFERABLE = 0x80,
    LONG_DIGIT_BITS = 15
};

static double take_long(struct cursor *cursor) {
    int64_t digits = (int32_t)cursor_u32(cursor);
    double value = 0;
    for (int64_t i = 0; i < llabs(digits) && !cursor->failed; i++)
        value += ldexp(cursor_u16(cursor), (int)MIN(i, 100) * LONG_DIGIT_BITS);
    return digits < 0 ? -value : value;
}

static double take_number(struct cursor *cursor, int code) {
    long double written = 0;
    if (code == 'f' && !str_to_real(cursor_bytes(cursor, cursor_u8(cursor)), &written))
        cursor_fail(cursor);
    if (code == 'f')
        return (double)written;
    if (code == 'i')
        return (int32_t)cursor_u32(cursor);
    if (code == 'l')
        return take_long(cursor);
    union {
        int64_t integer;
        double real;
    } bits = {(int64_t)cursor_u64(cursor)};
    return code == 'I' ? (double)bits.integer : bits.real;
}

static struct marshal_value take_value(struct marshal_reader *reader, int code) {
    struct cursor *cursor = &reader->cursor;
    switch (code) {
    case '0':
        return (struct marshal_value){MARSHAL_END};
    case 'N':
        return (struct marshal_value){MARSHAL_NONE};
    case '{':
        return (struct marshal_value){MARSHAL_DICT};
    case 'i':
    case 'I':
    case 'l':
    case 'f':
    case 'g':
        return (struct marshal_value){MARSHAL_NUMBER, take_number(cursor, code)};
    case 'z':
    case 'Z':
        return (struct marshal_value){MARSHAL_STRING, .string = cursor_bytes(cursor, cursor_u8(cursor))};
    case 's':
    case 't':
    case 'u':
    case 'a':
    case 'A':
        return (struct marshal_value){MARSHAL_STRING, .string = cursor_bytes(cursor, cursor_u32(cursor))};
    case ')':
        return (struct marshal_value){MARSHAL_TUPLE, .item_count = cursor_u8(cursor)};
    case '(':
    case '[':
        return (struct marshal_value){MARSHAL_TUPLE, .item_count = cursor_u32(cursor)};
    default:
        cursor_fail(cursor);
        return (struct marshal_value){MARSHAL_INVALID};
    }
}

// Python 2 numbers only its interned strings, and refers to them with 'R'.
static struct marshal_value next(struct marshal_reader *reader, bool *is_reference) {
    int code = cursor_u8(&reader->cursor);
    *is_reference = code == 'r' || code == 'R';
    if (*is_reference) {
        uint32_t index = cursor_u32(&reader->cursor);
        if (index < reader->references.count && !reader->cursor.failed)
            return reader->references.items[index];
        code = 0;
    }
    struct marshal_value value = take_value(reader, code & ~FLAG_REFERABLE);
    if (reader->cursor.failed)
        return (struct marshal_value){MARSHAL_INVALID};
    if (code & FLAG_REFERABLE || code == 't') {
        value.reference = reader->references.count + 1;
        // A container can be referred to only once it has been read whole.
        vector_push(&reader->references, value.type >= MARSHAL_TUPLE ? (struct marshal_value){MARSHAL_INVALID} : value);
    }
    return value;
}

struct marshal_value marshal_next(struct marshal_reader *reader) {
    bool is_reference = false;
    return next(reader, &is_reference);
}

struct marshal_value marshal_next_flat(struct marshal_reader *reader) {
    bool is_reference = false;
    struct marshal_value value = next(reader, &is_reference);
    if (value.type == MARSHAL_DICT || value.type == MARSHAL_INVALID)
        cursor_fail(&reader->cursor);
    if (value.type != MARSHAL_TUPLE || is_reference)
        return value;
    value.first_item = (uint32_t)reader->items.count;
    for (uint32_t i = 0; i < value.item_count && !reader->cursor.failed; i++) {
        vector_push(&reader->items, marshal_next(reader));
        if (vector_last(&reader->items).type < MARSHAL_NONE || vector_last(&reader->items).type > MARSHAL_STRING)
            cursor_fail(&reader->cursor);
    }
    if (reader->cursor.failed)
        return (struct marshal_value){MARSHAL_INVALID};
    if (value.reference)
        reader->references.items[value.reference - 1] = value;
    return value;
}

void marshal_reader_free(struct marshal_reader *reader) {
    vector_free(&reader->references);
    vector_free(&reader->items);
}

void marshal_add_tuple(struct buffer *out, uint32_t item_count) {
    buffer_add_char(out, '(');
    buffer_add_number(out, item_count, 4);
}

void marshal_add_integer(struct buffer *out, int32_t value) {
    buffer_add_char(out, 'i');
    buffer_add_number(out, (uint32_t)value, 4);
}

void marshal_add_real(struct buffer *out, double value) {
    buffer_add_char(out, 'g');
    buffer_add_bytes(out, &value, sizeof(value));
}

void marshal_add_string(struct buffer *out, struct str text) {
    buffer_add_char(out, 'u');
    buffer_add_number(out, text.length, 4);
    buffer_add_str(out, text);
}
