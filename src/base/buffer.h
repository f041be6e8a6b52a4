// Bytes being written. All zeros is an empty buffer that grows in memory; buffer_streaming_to() makes one that
// drains into a descriptor instead, so the same code fills a file, a pipe or an HTTP reply.
#pragma once

#include "base/error.h"
#include "base/str.h"

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
    bool streams;
    int descriptor;
    int write_error; // the first errno; later bytes are dropped
};

struct buffer buffer_streaming_to(int descriptor);
// Writes out what a streaming buffer holds, and reports any write that has failed so far.
MUST_USE struct error *buffer_flush(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
#define AUTO_BUFFER CLEANUP(buffer_free)

void buffer_make_room(struct buffer *buffer, size_t size);

// Room for `size` more bytes and a NUL. The caller adds what it wrote there to `length`.
static inline char *buffer_reserve(struct buffer *buffer, size_t size) {
    if (UNLIKELY(buffer->capacity - buffer->length <= size))
        buffer_make_room(buffer, size);
    return buffer->data + buffer->length;
}

static inline void buffer_add_bytes(struct buffer *buffer, const void *bytes, size_t length) {
    if (!length)
        return;
    memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer->length += length;
}

static inline void buffer_add_str(struct buffer *buffer, struct str text) {
    buffer_add_bytes(buffer, text.data, text.length);
}

static inline void buffer_add(struct buffer *buffer, const char *text) {
    buffer_add_bytes(buffer, text, strlen(text));
}

static inline void buffer_add_char(struct buffer *buffer, char character) {
    *buffer_reserve(buffer, 1) = character;
    buffer->length++;
}

// Unsigned LEB128, which is also protobuf's varint.
static inline void buffer_add_varint(struct buffer *buffer, uint64_t value) {
    char *at = buffer_reserve(buffer, 10);
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    buffer->length = (size_t)(at - buffer->data);
}

static inline void buffer_add_zigzag(struct buffer *buffer, int64_t value) {
    buffer_add_varint(buffer, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

// The low `size` bytes of a number, little-endian.
static inline void buffer_add_number(struct buffer *buffer, uint64_t value, size_t size) {
    buffer_add_bytes(buffer, &value, MIN(size, sizeof(value)));
}

void buffer_add_decimal(struct buffer *buffer, uint64_t value);
// Whole numbers with all their digits, others with up to 15 significant ones, never with an exponent.
void buffer_add_real(struct buffer *buffer, long double value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

// What a buffer in memory holds, until it next grows.
static inline struct str buffer_str(const struct buffer *buffer) {
    return (struct str){buffer->data ? buffer->data : "", buffer->length};
}

// The same, with a NUL after it.
static inline const char *buffer_text(struct buffer *buffer) {
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}
