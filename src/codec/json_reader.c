#include "codec/json_reader.h"

#include <math.h>

#include "base/limits.h"
#include "base/utf8.h"

static const char shallower_nesting[] = "shallower nesting";

struct json_reader json_reader_over(struct str text) {
    return (struct json_reader){.start = text.data, .at = text.data, .end = text.data + text.length};
}

void json_reader_free(struct json_reader *json) {
    buffer_free(&json->key);
    buffer_free(&json->string);
}

static bool fail(struct json_reader *json, const char *expected) {
    if (!json->expected) {
        json->expected = expected;
        json->fault_offset = (size_t)(json->at - json->start);
        json->is_cut = json->at == json->end;
    }
    json->at = json->end;
    return false;
}

struct error *json_error(const struct json_reader *json) {
    if (!json->expected)
        return NULL;
    if (json->is_cut)
        return error_new("the JSON ends early, at byte %zu", json->fault_offset);
    if (json->expected == shallower_nesting)
        return error_limit("the JSON's nesting is past the limit of %d levels", LIMIT_NESTING);
    size_t line = 1;
    for (size_t i = 0; i < json->fault_offset; i++)
        line += json->start[i] == '\n';
    return error_new("malformed JSON on line %zu (byte %zu): expected %s", line, json->fault_offset, json->expected);
}

// The next byte that is not white space, or NUL at the end.
static inline char peek(struct json_reader *json) {
    while (json->at < json->end && (unsigned char)*json->at <= ' ' && is_space(*json->at))
        json->at++;
    return json->at < json->end ? *json->at : (char)0;
}

static inline bool take(struct json_reader *json, char wanted) {
    if (peek(json) != wanted)
        return false;
    json->at++;
    return true;
}

static bool take_word(struct json_reader *json, const char *word) {
    if (peek(json) != word[0])
        return false;
    struct str text = str_head(str_between(json->at, json->end), strlen(word));
    if (memcmp(text.data, word, text.length) != 0)
        return false;
    json->at += text.length;
    return text.length == strlen(word) || fail(json, word);
}

enum json_type json_peek(struct json_reader *json) {
    char first = peek(json);
    switch (first) {
    case '{':
        return JSON_OBJECT;
    case '[':
        return JSON_ARRAY;
    case '"':
        return JSON_STRING;
    case 'n':
        return JSON_NULL;
    case 't':
    case 'f':
        return JSON_BOOLEAN;
    default:
        return first == '-' || is_digit(first) ? JSON_NUMBER : JSON_INVALID;
    }
}

static bool enter(struct json_reader *json, char opener, const char *expected) {
    if (!take(json, opener))
        return !take_word(json, "null") && fail(json, expected);
    json->is_first = true;
    return true;
}

bool json_enter_object(struct json_reader *json) {
    return enter(json, '{', "an object");
}

bool json_enter_array(struct json_reader *json) {
    return enter(json, '[', "an array");
}

static inline bool next_member(struct json_reader *json, char closer, const char *expected) {
    bool was_first = json->is_first;
    json->is_first = false;
    if (take(json, closer))
        return false;
    if (!was_first && !take(json, ','))
        return fail(json, expected);
    // Some tracers leave a comma before the closing bracket.
    if (take(json, closer))
        return false;
    return json->at < json->end || fail(json, expected);
}

bool json_next_item(struct json_reader *json) {
    return next_member(json, ']', "',' or ']'");
}

// The text between the quotes, escapes and all. The opening quote has been taken.
static struct str take_raw_string(struct json_reader *json) {
    const char *first = json->at;
    for (const char *quote; (quote = memchr(json->at, '"', (size_t)(json->end - json->at)));) {
        json->at = quote + 1;
        const char *backslashes = quote;
        while (backslashes > first && backslashes[-1] == '\\')
            backslashes--;
        if ((quote - backslashes) % 2 == 0)
            return str_between(first, quote);
    }
    json->at = json->end;
    fail(json, "a closing quote");
    return STR("");
}

static uint32_t take_utf16_unit(struct str *raw) {
    uint64_t unit = 0xfffd;
    if (raw->length >= 4 && str_hex_to_u64(str_head(*raw, 4), &unit))
        *raw = str_skip(*raw, 4);
    return (uint32_t)unit;
}

static void unescape_one(struct str *raw, struct buffer *out) {
    static const char letters[] = "bfnrt";
    static const char meanings[] = "\b\f\n\r\t";
    char letter = raw->data[0];
    *raw = str_skip(*raw, 1);
    if (letter != 'u') {
        const char *known = memchr(letters, letter, sizeof(letters) - 1);
        buffer_add_bytes(out, known ? &meanings[known - letters] : &letter, 1);
        return;
    }
    uint32_t code_point = take_utf16_unit(raw);
    struct str after = *raw;
    if ((code_point & 0xfc00) == 0xd800 && str_take_prefix(&after, "\\u")) {
        uint32_t low = take_utf16_unit(&after);
        if ((low & 0xfc00) == 0xdc00) {
            code_point = 0x10000 + ((code_point & 0x3ff) << 10 | (low & 0x3ff));
            *raw = after;
        }
    }
    utf8_encode(out, code_point);
}

static struct str read_string_into(struct json_reader *json, struct buffer *scratch) {
    if (!take(json, '"')) {
        if (!take_word(json, "null"))
            fail(json, "a string");
        return STR("");
    }
    struct str raw = take_raw_string(json);
    if (!memchr(raw.data, '\\', raw.length))
        return raw;
    scratch->length = 0;
    while (raw.length) {
        buffer_add_str(scratch, str_take_until(&raw, '\\'));
        if (raw.length)
            unescape_one(&raw, scratch);
    }
    return buffer_str(scratch);
}

struct str json_read_string(struct json_reader *json) {
    return read_string_into(json, &json->string);
}

bool json_next_key(struct json_reader *json, struct str *key) {
    if (!next_member(json, '}', "',' or '}'"))
        return false;
    *key = read_string_into(json, &json->key);
    return take(json, ':') || fail(json, "':'");
}

static bool is_number_byte(char byte) {
    return is_digit(byte) || byte == '-' || byte == '+' || byte == '.' || byte == 'e' || byte == 'E';
}

// A number that runs to the end of a container's text may have lost digits, so that counts as a cut.
long double json_read_number(struct json_reader *json) {
    if (take_word(json, "null"))
        return 0;
    const char *first = json->at;
    while (json->at < json->end && is_number_byte(*json->at))
        json->at++;
    long double number = 0;
    if ((json->at == json->end && first != json->start) || !str_to_real(str_between(first, json->at), &number)) {
        fail(json, "a number");
        return 0;
    }
    return number;
}

int64_t json_read_integer(struct json_reader *json) {
    peek(json);
    // Nearly every number in a profile is short and whole.
    int64_t whole = 0;
    const char *at = json->at;
    for (const char *limit = at + MIN(json->end - at, 18); at < limit && is_digit(*at); at++)
        whole = whole * 10 + (*at - '0');
    if (at > json->at && at < json->end && !is_number_byte(*at)) {
        json->at = at;
        return whole;
    }
    long double number = roundl(json_read_number(json));
    return fabsl(number) < 0x1p63L ? (int64_t)number : fail(json, "a 64-bit integer");
}

static void skip_word(struct json_reader *json) {
    if (!take_word(json, "true") && !take_word(json, "false") && !take_word(json, "null"))
        fail(json, "true or false");
}

static void skip_container(struct json_reader *json) {
    size_t depth = 0;
    while (json->at < json->end) {
        char byte = *json->at++;
        if (byte == '"')
            take_raw_string(json);
        else if ((byte == '{' || byte == '[') && ++depth > LIMIT_NESTING)
            fail(json, shallower_nesting);
        else if ((byte == '}' || byte == ']') && --depth == 0)
            return;
    }
    fail(json, "a closing bracket");
}

struct str json_skip(struct json_reader *json) {
    enum json_type type = json_peek(json);
    const char *first = json->at;
    if (type == JSON_OBJECT || type == JSON_ARRAY)
        skip_container(json);
    else if (take(json, '"'))
        take_raw_string(json);
    else if (type == JSON_NUMBER)
        json_read_number(json);
    else if (type == JSON_INVALID)
        fail(json, "a value");
    else
        skip_word(json);
    return str_between(first, json->at);
}
