// What the readers of JSON profiles share.
#pragma once

#include "codec/json_reader.h"
#include "format/format.h"

// A reader at the document in `text`, past any title above it and any DevTools reply ({"result": {"profile": ...}})
// around it.
struct json_reader json_profile_open(struct str text);

// Whether the document that `head` begins is an object with one of these keys. NULL ends them.
bool json_profile_has_key(struct str head, const char *const *keys);

// Passes over a value, and returns its text, which runs to the end if the value is cut.
struct str json_skip_even_if_cut(struct json_reader *json);

// Whether the number just read is known to be whole: a cut may have taken its last digits.
static inline bool json_number_is_whole(const struct json_reader *json) {
    return !json->expected && json->at < json->end;
}

// Ends a read: a cut is a warning if something was read before it, and any other fault an error.
MUST_USE struct error *json_profile_finish(struct input *input, const struct json_reader *json, bool has_samples);
