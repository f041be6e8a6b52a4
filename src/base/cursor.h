// The one bounds-checked reader of binary data. A read past the end gives zero (or no bytes), moves to the end and
// sets `failed`, which stays set: parse a whole record, then check once.
#pragma once

#include "base/str.h"

struct cursor {
    const uint8_t *start;
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t length) {
    const uint8_t *start = bytes ? bytes : "";
    return (struct cursor){start, start, start + length, false};
}

static inline size_t cursor_left(const struct cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

static inline size_t cursor_offset(const struct cursor *cursor) {
    return (size_t)(cursor->at - cursor->start);
}

static inline void cursor_fail(struct cursor *cursor) {
    cursor->at = cursor->end;
    cursor->failed = true;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset) {
    if (cursor->failed || offset > (uint64_t)(cursor->end - cursor->start))
        cursor_fail(cursor);
    else
        cursor->at = cursor->start + offset;
}

static inline struct str cursor_bytes(struct cursor *cursor, uint64_t length) {
    if (UNLIKELY(length > cursor_left(cursor))) {
        cursor_fail(cursor);
        return STR("");
    }
    cursor->at += length;
    return (struct str){(const char *)cursor->at - length, length};
}

// A cursor over the next `length` bytes, which this one skips.
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t length) {
    struct str bytes = cursor_bytes(cursor, length);
    struct cursor slice = cursor_over(bytes.data, bytes.length);
    slice.failed = cursor->failed;
    return slice;
}

// A little-endian number of up to 8 bytes.
static inline uint64_t cursor_number(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    if (LIKELY(size <= cursor_left(cursor) && size <= sizeof(value))) {
        memcpy(&value, cursor->at, size);
        cursor->at += size;
    } else {
        cursor_fail(cursor);
    }
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)cursor_number(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor) {
    return (uint16_t)cursor_number(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    return (uint32_t)cursor_number(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor) {
    return cursor_number(cursor, 8);
}

static inline uint16_t cursor_big_u16(struct cursor *cursor) {
    return __builtin_bswap16(cursor_u16(cursor));
}

static inline uint32_t cursor_big_u32(struct cursor *cursor) {
    return __builtin_bswap32(cursor_u32(cursor));
}

static inline uint64_t cursor_big_u64(struct cursor *cursor) {
    return __builtin_bswap64(cursor_u64(cursor));
}

// Unsigned LEB128, which is also protobuf's varint.
static inline uint64_t cursor_varint(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 70 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline int64_t cursor_zigzag(struct cursor *cursor) {
    uint64_t value = cursor_varint(cursor);
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

// Signed LEB128, as in DWARF.
static inline int64_t cursor_sleb128(struct cursor *cursor) {
    const uint8_t *first = cursor->at;
    uint64_t value = cursor_varint(cursor);
    size_t bits = 7 * (size_t)(cursor->at - first);
    if (!cursor->failed && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

// Up to the next NUL, which is skipped.
static inline struct str cursor_string(struct cursor *cursor) {
    struct str text = cursor_bytes(cursor, strnlen((const char *)cursor->at, cursor_left(cursor)));
    cursor_u8(cursor);
    return cursor->failed ? STR("") : text;
}
