// A pull parser over JSON held in memory. The caller asks for what it expects; after the first fault every call
// gives nothing, so loops end by themselves and one check of json_error() at the end is enough.
//
//     for (bool more = json_enter_object(&json); more && json_next_key(&json, &key);)
//         if (str_is(key, "id")) id = json_read_integer(&json); else json_skip(&json);
//
// `null` is accepted for any value, and reads as an empty one.
#pragma once

#include "base/buffer.h"

enum json_type {
    JSON_INVALID,
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
};

struct json_reader {
    const char *start, *at, *end;
    bool is_first;        // nothing has been read in the innermost container
    const char *expected; // NULL until the first fault
    size_t fault_offset;
    bool is_cut;               // the fault is that the text ended
    struct buffer key, string; // for text with escapes
};

struct json_reader json_reader_over(struct str text);
void json_reader_free(struct json_reader *json);
#define AUTO_JSON_READER CLEANUP(json_reader_free)
// NULL, or the first fault with its line and byte.
MUST_USE struct error *json_error(const struct json_reader *json);

enum json_type json_peek(struct json_reader *json);
// False for null, and on a fault.
bool json_enter_object(struct json_reader *json);
bool json_enter_array(struct json_reader *json);
// False at the container's end, which is consumed. The key holds until the next key is read.
bool json_next_key(struct json_reader *json, struct str *key);
bool json_next_item(struct json_reader *json);
// Holds until the next string is read.
struct str json_read_string(struct json_reader *json);
long double json_read_number(struct json_reader *json);
// A fraction is rounded, and a number out of range is a fault.
int64_t json_read_integer(struct json_reader *json);
// Passes over any value without recursion and returns its text, which json_reader_over() can read later.
struct str json_skip(struct json_reader *json);
