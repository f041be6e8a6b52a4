#include "codec/protobuf.h"

#include "base/utf8.h"

bool proto_next(struct cursor *message, struct proto_field *field) {
    if (!cursor_left(message))
        return false;
    uint64_t tag = cursor_varint(message);
    *field = (struct proto_field){.number = (uint32_t)(tag >> 3), .wire = (enum proto_wire)(tag & 7), .bytes = STR("")};
    if (field->wire == PROTO_VARINT)
        field->value = cursor_varint(message);
    else if (field->wire == PROTO_BYTES)
        field->bytes = cursor_bytes(message, cursor_varint(message));
    else if (field->wire == PROTO_FIXED64)
        field->value = cursor_u64(message);
    else if (field->wire == PROTO_FIXED32)
        field->value = cursor_u32(message);
    else
        cursor_fail(message);
    if (field->number == 0 || tag > UINT32_MAX)
        cursor_fail(message);
    return !message->failed;
}

bool proto_read_numbers(struct str message, uint64_t *values, size_t count) {
    memset(values, 0, count * sizeof(*values));
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);)
        if (field.number < count)
            values[field.number] = field.value;
    return !fields.failed;
}

static ALWAYS_INLINE void collect(struct cursor *message, const struct proto_field *field, u64_vector *values,
                                  uint64_t (*read_number)(struct cursor *)) {
    if (field->wire != PROTO_BYTES) {
        vector_push(values, field->value);
        return;
    }
    struct cursor packed = proto_open(field->bytes);
    while (cursor_left(&packed))
        vector_push(values, read_number(&packed));
    if (packed.failed)
        cursor_fail(message);
}

void proto_collect_varints(struct cursor *message, const struct proto_field *field, u64_vector *values) {
    collect(message, field, values, cursor_varint);
}

void proto_collect_fixed64(struct cursor *message, const struct proto_field *field, u64_vector *values) {
    collect(message, field, values, cursor_u64);
}

double proto_double(const struct proto_field *field) {
    double value = 0;
    memcpy(&value, &field->value, sizeof(value));
    return value;
}

static void add_tag(struct buffer *out, uint32_t number, enum proto_wire wire) {
    buffer_add_varint(out, (uint64_t)number << 3 | wire);
}

void proto_add_varint(struct buffer *out, uint32_t number, uint64_t value) {
    if (!value)
        return;
    add_tag(out, number, PROTO_VARINT);
    buffer_add_varint(out, value);
}

void proto_add_fixed64(struct buffer *out, uint32_t number, uint64_t value) {
    if (!value)
        return;
    add_tag(out, number, PROTO_FIXED64);
    buffer_add_number(out, value, sizeof(value));
}

void proto_add_double(struct buffer *out, uint32_t number, double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    proto_add_fixed64(out, number, bits);
}

void proto_add_bytes(struct buffer *out, uint32_t number, struct str bytes) {
    add_tag(out, number, PROTO_BYTES);
    buffer_add_varint(out, bytes.length);
    buffer_add_str(out, bytes);
}

void proto_add_string(struct buffer *out, uint32_t number, struct str text) {
    size_t start = proto_begin(out, number);
    utf8_repair(out, text);
    proto_end(out, start);
}

// One byte is left for the length, which is enough for most messages; proto_end() moves a longer one along.
size_t proto_begin(struct buffer *out, uint32_t number) {
    add_tag(out, number, PROTO_BYTES);
    buffer_add_char(out, 0);
    return out->length;
}

void proto_end(struct buffer *out, size_t start) {
    size_t length = out->length - start;
    size_t extra = 0;
    for (size_t rest = length >> 7; rest; rest >>= 7)
        extra++;
    if (extra) {
        buffer_reserve(out, extra);
        memmove(out->data + start + extra, out->data + start, length);
        out->length += extra;
    }
    char *at = out->data + start - 1;
    for (; length >= 0x80; length >>= 7)
        *at++ = (char)(length | 0x80);
    *at = (char)length;
}
