// The protocol buffers wire format (protobuf.dev/programming-guides/encoding), without schemas.
//
//     struct cursor message = proto_open(bytes);
//     for (struct proto_field field; proto_next(&message, &field);)
//         if (field.number == NAME)
//             name = field.bytes;
//     if (message.failed) ...
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vector.h"

enum proto_wire {
    PROTO_VARINT = 0,
    PROTO_FIXED64 = 1,
    PROTO_BYTES = 2,
    PROTO_FIXED32 = 5
};

struct proto_field {
    uint32_t number;
    enum proto_wire wire;
    uint64_t value;   // 0 for PROTO_BYTES
    struct str bytes; // empty for the others
};

static inline struct cursor proto_open(struct str message) {
    return cursor_over(message.data, message.length);
}

// False at the end of the message, and when it is malformed, which sets `message->failed`.
bool proto_next(struct cursor *message, struct proto_field *field);
// Sets values[n] to the number in field n, or 0, for each n below `count`. False if the message is malformed.
bool proto_read_numbers(struct str message, uint64_t *values, size_t count);
// Appends what one occurrence of a repeated field holds, packed or not. A malformed one fails `message`.
void proto_collect_varints(struct cursor *message, const struct proto_field *field, u64_vector *values);
void proto_collect_fixed64(struct cursor *message, const struct proto_field *field, u64_vector *values);
double proto_double(const struct proto_field *field);

// Writing needs a buffer in memory. Numbers that are zero are left out, as proto3 does.
void proto_add_varint(struct buffer *out, uint32_t number, uint64_t value);
void proto_add_fixed64(struct buffer *out, uint32_t number, uint64_t value);
void proto_add_double(struct buffer *out, uint32_t number, double value);
void proto_add_bytes(struct buffer *out, uint32_t number, struct str bytes);
// A `string` field must be UTF-8, or strict decoders refuse the whole message; this repairs what is not.
void proto_add_string(struct buffer *out, uint32_t number, struct str text);
// Bracket a nested message or a packed field: proto_end() takes what proto_begin() returned.
size_t proto_begin(struct buffer *out, uint32_t number);
void proto_end(struct buffer *out, size_t start);
