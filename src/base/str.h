// A borrowed run of bytes that need not end in NUL.
#pragma once

#include <string.h>

#include "base/compiler.h"

struct str {
    const char *data;
    size_t length;
};

#define STR(literal) ((struct str){"" literal, sizeof(literal) - 1})
// For printf("%.*s", STR_ARG(text)).
#define STR_ARG(text) (int)(text).length, (text).data ? (text).data : ""
#define STR_NOT_FOUND SIZE_MAX

static inline struct str str_from(const char *text) {
    return (struct str){text ? text : "", text ? strlen(text) : 0};
}

static inline struct str str_between(const char *start, const char *end) {
    return (struct str){start, (size_t)(end - start)};
}

// The first `length` bytes, and what follows them; both stay within `text`.
static inline struct str str_head(struct str text, size_t length) {
    return (struct str){text.data, MIN(length, text.length)};
}

static inline struct str str_skip(struct str text, size_t length) {
    length = MIN(length, text.length);
    return length ? (struct str){text.data + length, text.length - length} : text;
}

static inline bool str_equal(struct str a, struct str b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool str_is(struct str text, const char *expected) {
    return str_equal(text, str_from(expected));
}

static inline bool str_starts_with(struct str text, const char *prefix) {
    return str_is(str_head(text, strlen(prefix)), prefix);
}

static inline bool str_ends_with(struct str text, const char *suffix) {
    size_t length = strlen(suffix);
    return text.length >= length && str_is(str_skip(text, text.length - length), suffix);
}

// Eight bytes at any alignment, the first one lowest.
static inline uint64_t load_u64(const void *bytes) {
    uint64_t value = 0;
    memcpy(&value, bytes, sizeof(value));
    return value;
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static inline bool is_space(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

// An offset, or STR_NOT_FOUND.
static inline size_t str_find_char(struct str text, char character) {
    const char *found = text.length ? memchr(text.data, character, text.length) : NULL;
    return found ? (size_t)(found - text.data) : STR_NOT_FOUND;
}

// Removes and returns what precedes the first `separator` (all of it, if there is none), dropping the separator.
static inline struct str str_take_until(struct str *text, char separator) {
    struct str head = str_head(*text, str_find_char(*text, separator));
    *text = str_skip(*text, head.length + 1);
    return head;
}

// Byte order, as memcmp().
int str_compare(struct str a, struct str b);
// An offset, or STR_NOT_FOUND.
size_t str_find(struct str text, const char *needle);
size_t str_find_last_char(struct str text, char character);
bool str_contains(struct str text, const char *needle);
struct str str_trim(struct str text);
struct str str_basename(struct str path);
// Removes the prefix or suffix if it is there, and says whether it was.
bool str_take_prefix(struct str *text, const char *prefix);
bool str_take_suffix(struct str *text, const char *suffix);
// Removes and returns the first, or the last, word between white space.
struct str str_take_word(struct str *text);
struct str str_take_last_word(struct str *text);
// Whole-string numbers; false for anything else, overflow included. Hexadecimal may start with 0x.
bool str_to_u64(struct str text, uint64_t *value);
bool str_to_i64(struct str text, int64_t *value);
bool str_hex_to_u64(struct str text, uint64_t *value);
// A finite decimal number, with or without a sign, fraction and exponent.
bool str_to_real(struct str text, long double *value);
// A NUL-terminated copy, which the caller frees.
char *str_copy(struct str text);
