// The one way that JSON leaves wick. Commas are put in for the caller. The output is also safe inside an HTML
// <script> element and on a terminal: '<' and control characters are escaped.
#pragma once

#include "base/buffer.h"

// Set `out`; the rest starts as zero.
struct json_writer {
    struct buffer *out;
    bool needs_comma;
};

void json_begin_object(struct json_writer *json);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json);
void json_end_array(struct json_writer *json);
// Ends a top-level value with a line break; another may follow.
void json_end_line(struct json_writer *json);

// These return the writer, so that a member is one line: json_text(json_key(json, "name"), name).
struct json_writer *json_key(struct json_writer *json, const char *key);
struct json_writer *json_key_str(struct json_writer *json, struct str key);

void json_string(struct json_writer *json, struct str value);
// NULL is written as null.
void json_text(struct json_writer *json, const char *value);
void json_integer(struct json_writer *json, int64_t value);
// Exact for every 64-bit whole number; null for one that is not finite.
void json_number(struct json_writer *json, long double value);
void json_boolean(struct json_writer *json, bool value);
void json_null(struct json_writer *json);
