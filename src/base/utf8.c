#include "base/utf8.h"

static bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

static bool is_scalar(uint32_t code_point) {
    return code_point <= 0x10ffff && (code_point < 0xd800 || code_point > 0xdfff);
}

static size_t encoded_length(uint32_t code_point) {
    return 1U + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
}

// The length of the valid character that `text` starts with, or 0.
static size_t utf8_decode(struct str text, uint32_t *code_point) {
    if (!text.length)
        return 0;
    uint8_t first = (uint8_t)text.data[0];
    if (first < 0x80) {
        *code_point = first;
        return 1;
    }
    size_t length = 2U + (first >= 0xe0) + (first >= 0xf0);
    if (first < 0xc0 || first >= 0xf8 || length > text.length)
        return 0;
    uint32_t value = first & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(text.data[i]))
            return 0;
        value = value << 6 | (text.data[i] & 0x3fU);
    }
    *code_point = value;
    return is_scalar(value) && encoded_length(value) == length ? length : 0;
}

void utf8_encode(struct buffer *out, uint32_t code_point) {
    static const uint8_t first_byte_marks[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (!is_scalar(code_point))
        code_point = 0xfffd;
    size_t length = encoded_length(code_point);
    char *bytes = buffer_reserve(out, length);
    for (size_t i = length - 1; i > 0; i--, code_point >>= 6)
        bytes[i] = (char)(0x80 | (code_point & 0x3f));
    bytes[0] = (char)(first_byte_marks[length] | code_point);
    out->length += length;
}

static bool is_ascii(struct str text) {
    uint64_t seen = 0;
    if (text.length < sizeof(seen)) {
        for (size_t i = 0; i < text.length; i++)
            seen |= (uint8_t)text.data[i];
        return seen < 0x80;
    }
    for (size_t at = 0; at < text.length - sizeof(seen); at += sizeof(seen))
        seen |= load_u64(text.data + at);
    return !((seen | load_u64(text.data + text.length - sizeof(seen))) & EACH_BYTE(0x80));
}

bool utf8_is_valid(struct str text) {
    if (is_ascii(text))
        return true;
    for (size_t at = 0; at < text.length;) {
        uint32_t code_point = 0;
        size_t length = (uint8_t)text.data[at] < 0x80 ? 1 : utf8_decode(str_skip(text, at), &code_point);
        if (!length)
            return false;
        at += length;
    }
    return true;
}

uint32_t utf8_take(struct str *text) {
    uint32_t code_point = 0;
    size_t length = utf8_decode(*text, &code_point);
    if (!length)
        code_point = (uint8_t)text->data[0];
    *text = str_skip(*text, MAX(length, 1));
    return code_point;
}

void utf8_repair(struct buffer *out, struct str text) {
    while (text.length)
        utf8_encode(out, utf8_take(&text));
}

size_t utf8_count(struct str text) {
    if (is_ascii(text))
        return text.length;
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += !is_continuation(text.data[i]);
    return count;
}

struct str utf8_head(struct str text, size_t count) {
    size_t end = 0;
    while (end < text.length && (is_continuation(text.data[end]) || count--))
        end++;
    return str_head(text, end);
}

struct str utf8_tail(struct str text, size_t count) {
    size_t start = text.length;
    while (start && count)
        count -= !is_continuation(text.data[--start]);
    return str_skip(text, start);
}

bool is_control_character(uint32_t code_point) {
    return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
           (code_point >= 0x202a && code_point <= 0x202e) || (code_point >= 0x2066 && code_point <= 0x2069);
}
