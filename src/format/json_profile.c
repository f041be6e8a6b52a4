#include "format/json_profile.h"

static bool starts_document(struct str text) {
    struct str rest = str_trim(str_head(str_skip(text, 1), 256));
    return (str_starts_with(text, "{") && str_starts_with(rest, "\"")) ||
           (str_starts_with(text, "[") && str_starts_with(rest, "{"));
}

static const char *find_document(struct str text) {
    const int most_title_lines = 16;
    struct str rest = str_head(text, DETECT_BYTES);
    for (int lines = 0; lines <= most_title_lines; lines++) {
        rest = str_trim(rest);
        if (starts_document(rest))
            return rest.data;
        while (rest.length && rest.data[0] != '\n' && rest.data[0] != '\r')
            rest = str_skip(rest, 1);
    }
    return text.data;
}

// Where the wrapped value starts, if the object here is a reply around one.
static const char *find_wrapped(struct str text) {
    AUTO_JSON_READER struct json_reader json = json_reader_over(text);
    struct str key;
    for (bool more = json_peek(&json) == JSON_OBJECT && json_enter_object(&json); more && json_next_key(&json, &key);) {
        if ((str_is(key, "result") || str_is(key, "profile")) && json_peek(&json) == JSON_OBJECT)
            return json.at;
        if (!str_is(key, "id"))
            break;
        json_skip(&json);
    }
    return NULL;
}

struct json_reader json_profile_open(struct str text) {
    struct json_reader json = json_reader_over(text);
    if (!text.length)
        return json;
    json.at = find_document(text);
    for (int depth = 0; depth < 2; depth++) {
        const char *wrapped = find_wrapped(str_between(json.at, json.end));
        json.at = wrapped ? wrapped : json.at;
    }
    return json;
}

bool json_profile_has_key(struct str head, const char *const *keys) {
    AUTO_JSON_READER struct json_reader json = json_profile_open(head);
    struct str key;
    for (bool more = json_peek(&json) == JSON_OBJECT && json_enter_object(&json); more && json_next_key(&json, &key);) {
        for (const char *const *wanted = keys; *wanted; wanted++) {
            if (str_is(key, *wanted))
                return true;
        }
        json_skip(&json);
    }
    return false;
}

struct str json_skip_even_if_cut(struct json_reader *json) {
    struct str rest = str_between(json->at, json->end);
    struct str value = json_skip(json);
    return json->is_cut ? rest : value;
}

struct error *json_profile_finish(struct input *input, const struct json_reader *json, bool has_samples) {
    if (!json->expected && starts_document(str_trim(str_between(json->at, json->end))))
        input_warn(input, "left out a second JSON document; give each profile as a file of its own");
    if (!json->is_cut)
        return json_error(json);
    if (!has_samples)
        return error_new("the file is cut before its first whole sample");
    input_warn(input, "the file is cut short; read the whole samples before the cut");
    return NULL;
}
