// JFR's variable-length numbers: like LEB128, except that a ninth byte has eight bits.
#pragma once

#include "base/cursor.h"

enum {
    JFR_LONGEST_NUMBER = 9
};

#define JFR_HIGH_BITS UINT64_C(0x8080808080808080)

static inline uint64_t jfr_number(struct cursor *cursor) {
    uint64_t value = 0;
    const uint8_t *at = cursor->at;
    for (unsigned shift = 0; LIKELY(at < cursor->end); shift += 7) {
        uint64_t byte = *at++;
        if (byte < 0x80 || shift == 56) {
            cursor->at = at;
            return value | byte << shift;
        }
        value |= (byte & 0x7f) << shift;
    }
    cursor_fail(cursor);
    return 0;
}

// Reads `count` numbers. Memory up to `readable_end` may be looked at, which spares a check for each byte.
static inline void jfr_numbers(struct cursor *cursor, const uint8_t *readable_end, uint64_t *values, size_t count) {
    const uint8_t *at = cursor->at;
    if (UNLIKELY((size_t)(readable_end - at) < count * JFR_LONGEST_NUMBER)) {
        for (size_t i = 0; i < count; i++)
            values[i] = jfr_number(cursor);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t byte = *at++;
        uint64_t value = byte;
#pragma GCC unroll 8
        for (unsigned shift = 7; shift <= 56; shift += 7) {
            if (byte < 0x80)
                break;
            byte = *at++;
            value += (byte - 1) << shift; // the one takes away the last byte's high bit
        }
        values[i] = value;
    }
    cursor_bytes(cursor, (uint64_t)(at - cursor->at));
}

static inline void jfr_skip_numbers(struct cursor *cursor, uint64_t count) {
    while (count > 0 && !cursor->failed) {
        struct cursor ahead = *cursor;
        uint64_t ends = count >= 8 && cursor_left(cursor) >= 8 ? ~cursor_u64(&ahead) & JFR_HIGH_BITS : 0;
        if (ends) {
            count -= (ends >> 7) * 0x0101010101010101 >> 56;
            cursor->at += 8 - __builtin_clzll(ends) / 8;
        } else {
            jfr_number(cursor);
            count--;
        }
    }
}
