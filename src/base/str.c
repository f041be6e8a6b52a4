#include "base/str.h"

#include <math.h>

#include "base/memory.h"

static size_t offset_of(struct str text, const char *found) {
    return found ? (size_t)(found - text.data) : STR_NOT_FOUND;
}

int str_compare(struct str a, struct str b) {
    size_t shared = MIN(a.length, b.length);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : COMPARE(a.length, b.length);
}

size_t str_find(struct str text, const char *needle) {
    size_t length = strlen(needle);
    // memmem() first fills a table of 256 bytes, which takes longer than looking through a name.
    if (text.length > 256 || !length)
        return text.length ? offset_of(text, memmem(text.data, text.length, needle, length)) : STR_NOT_FOUND;
    for (size_t offset = 0; offset + length <= text.length; offset++) {
        const char *first = memchr(text.data + offset, needle[0], text.length - length - offset + 1);
        if (!first)
            break;
        offset = offset_of(text, first);
        if (first[length - 1] == needle[length - 1] && memcmp(first, needle, length) == 0)
            return offset;
    }
    return STR_NOT_FOUND;
}

size_t str_find_last_char(struct str text, char character) {
    return text.length ? offset_of(text, memrchr(text.data, character, text.length)) : STR_NOT_FOUND;
}

bool str_contains(struct str text, const char *needle) {
    return str_find(text, needle) != STR_NOT_FOUND;
}

struct str str_trim(struct str text) {
    while (text.length && is_space(text.data[0]))
        text = str_skip(text, 1);
    while (text.length && is_space(text.data[text.length - 1]))
        text.length--;
    return text;
}

struct str str_basename(struct str path) {
    size_t slash = str_find_last_char(path, '/');
    return slash == STR_NOT_FOUND ? path : str_skip(path, slash + 1);
}

bool str_take_prefix(struct str *text, const char *prefix) {
    if (!str_starts_with(*text, prefix))
        return false;
    *text = str_skip(*text, strlen(prefix));
    return true;
}

bool str_take_suffix(struct str *text, const char *suffix) {
    if (!str_ends_with(*text, suffix))
        return false;
    text->length -= strlen(suffix);
    return true;
}

struct str str_take_word(struct str *text) {
    struct str rest = str_trim(*text);
    size_t length = 0;
    while (length < rest.length && !is_space(rest.data[length]))
        length++;
    *text = str_trim(str_skip(rest, length));
    return str_head(rest, length);
}

struct str str_take_last_word(struct str *text) {
    struct str rest = str_trim(*text);
    size_t start = rest.length;
    while (start && !is_space(rest.data[start - 1]))
        start--;
    *text = str_trim(str_head(rest, start));
    return str_skip(rest, start);
}

bool str_to_u64(struct str text, uint64_t *value) {
    uint64_t number = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (!is_digit(text.data[i]) || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, text.data[i] - '0', &number))
            return false;
    }
    if (text.length)
        *value = number;
    return text.length > 0;
}

bool str_to_i64(struct str text, int64_t *value) {
    bool negative = str_take_prefix(&text, "-");
    uint64_t size = 0;
    if (!str_to_u64(text, &size) || size > (uint64_t)INT64_MAX + negative)
        return false;
    *value = (int64_t)(negative ? 0 - size : size);
    return true;
}

bool str_hex_to_u64(struct str text, uint64_t *value) {
    str_take_prefix(&text, "0x");
    uint64_t number = 0;
    for (size_t i = 0; i < text.length; i++) {
        int letter = text.data[i] | 0x20;
        if (number >> 60 || !(is_digit(text.data[i]) || (letter >= 'a' && letter <= 'f')))
            return false;
        number = number << 4 | (uint64_t)(is_digit(text.data[i]) ? text.data[i] - '0' : letter - 'a' + 10);
    }
    if (text.length)
        *value = number;
    return text.length > 0;
}

bool str_to_real(struct str text, long double *value) {
    uint64_t whole = 0;
    if (str_to_u64(text, &whole)) {
        *value = whole;
        return true;
    }
    char digits[128];
    if (!text.length || text.length >= sizeof(digits))
        return false;
    memcpy(digits, text.data, text.length);
    digits[text.length] = '\0';
    // strtold() alone would also take "inf", "nan" and hexadecimal.
    if (strspn(digits, "0123456789+-.eE") != text.length)
        return false;
    char *end = NULL;
    long double number = strtold(digits, &end);
    if (*end || !isfinite((double)number))
        return false;
    *value = number;
    return true;
}

char *str_copy(struct str text) {
    char *copy = xmalloc(text.length + 1);
    if (text.length)
        memcpy(copy, text.data, text.length);
    copy[text.length] = '\0';
    return copy;
}
