#include "codec/json_writer.h"

#include <math.h>

#include "base/utf8.h"

static struct buffer *begin_value(struct json_writer *json) {
    if (json->needs_comma)
        buffer_add_char(json->out, ',');
    json->needs_comma = true;
    return json->out;
}

static void punctuate(struct json_writer *json, char mark, bool needs_comma) {
    buffer_add_char(json->out, mark);
    json->needs_comma = needs_comma;
}

void json_begin_object(struct json_writer *json) {
    begin_value(json);
    punctuate(json, '{', false);
}

void json_end_object(struct json_writer *json) {
    punctuate(json, '}', true);
}

void json_begin_array(struct json_writer *json) {
    begin_value(json);
    punctuate(json, '[', false);
}

void json_end_array(struct json_writer *json) {
    punctuate(json, ']', true);
}

void json_end_line(struct json_writer *json) {
    punctuate(json, '\n', false);
}

struct json_writer *json_key_str(struct json_writer *json, struct str key) {
    json_string(json, key);
    punctuate(json, ':', false);
    return json;
}

struct json_writer *json_key(struct json_writer *json, const char *key) {
    return json_key_str(json, str_from(key));
}

static bool is_plain(unsigned char byte) {
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\' && byte != '<';
}

void json_string(struct json_writer *json, struct str value) {
    struct buffer *out = begin_value(json);
    buffer_add_char(out, '"');
    while (value.length) {
        size_t plain = 0;
        while (plain < value.length && is_plain((unsigned char)value.data[plain]))
            plain++;
        buffer_add_bytes(out, value.data, plain);
        value = str_skip(value, plain);
        if (!value.length)
            break;
        uint32_t character = utf8_take(&value);
        if (character == '"' || character == '\\')
            buffer_printf(out, "\\%c", (char)character);
        else if (character == '<' || is_control_character(character))
            buffer_printf(out, "\\u%04x", character);
        else
            utf8_encode(out, character);
    }
    buffer_add_char(out, '"');
}

void json_text(struct json_writer *json, const char *value) {
    if (value)
        json_string(json, str_from(value));
    else
        json_null(json);
}

void json_integer(struct json_writer *json, int64_t value) {
    struct buffer *out = begin_value(json);
    if (value < 0)
        buffer_add_char(out, '-');
    buffer_add_decimal(out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void json_number(struct json_writer *json, long double value) {
    if (isfinite(value))
        buffer_add_real(begin_value(json), value);
    else
        json_null(json);
}

void json_boolean(struct json_writer *json, bool value) {
    buffer_add(begin_value(json), value ? "true" : "false");
}

void json_null(struct json_writer *json) {
    buffer_add(begin_value(json), "null");
}
