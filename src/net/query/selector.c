#include "net/query/selector.h"

#include <ctype.h>

#include "codec/regex.h"

enum {
    MOST_MATCHERS = 64,
    LONGEST_SELECTOR = 32 << 10
};

static bool take(struct str *rest, const char *mark) {
    *rest = str_trim(*rest);
    return str_take_prefix(rest, mark);
}

static bool take_quoted(struct str *rest, struct buffer *text) {
    *rest = str_trim(*rest);
    if (!rest->length || str_find_char(STR("\"'`"), rest->data[0]) == STR_NOT_FOUND)
        return false;
    char quote = rest->data[0];
    for (size_t i = 1; i < rest->length; i++) {
        char character = rest->data[i];
        if (character == quote) {
            *rest = str_skip(*rest, i + 1);
            return true;
        }
        if (character == '\\' && quote != '`' && i + 1 < rest->length) {
            size_t known = str_find_char(STR("\\\"'nt"), rest->data[i + 1]);
            if (known != STR_NOT_FOUND) {
                character = "\\\"'\n\t"[known];
                i++;
            }
        }
        buffer_add_char(text, character);
    }
    return false;
}

static bool take_name(struct str *rest, struct buffer *name) {
    if (take_quoted(rest, name))
        return true;
    size_t length = 0;
    while (length < rest->length && (isalnum((unsigned char)rest->data[length]) ||
                                     str_find_char(STR("_.-"), rest->data[length]) != STR_NOT_FOUND))
        length++;
    buffer_add_str(name, str_head(*rest, length));
    *rest = str_skip(*rest, length);
    return length > 0;
}

static bool take_matcher(struct str *rest, struct arena *arena, struct label_matcher *matcher) {
    AUTO_BUFFER struct buffer key = {0};
    AUTO_BUFFER struct buffer value = {0};
    if (!take_name(rest, &key))
        return false;
    *rest = str_trim(*rest);
    matcher->is_negated = str_starts_with(*rest, "!");
    matcher->is_regex = take(rest, "=~") || take(rest, "!~");
    if (!(matcher->is_regex || take(rest, "=") || take(rest, "!=")) || !take_quoted(rest, &value))
        return false;
    matcher->key = arena_copy(arena, buffer_str(&key)).data;
    matcher->value = arena_copy(arena, buffer_str(&value)).data;
    return true;
}

struct error *selector_parse(struct str text, struct arena *arena, struct store_query *query) {
    if (text.length > LONGEST_SELECTOR)
        return error_usage("the label selector is longer than the limit of %d bytes", LONGEST_SELECTOR);
    struct str rest = str_trim(text);
    if (!rest.length)
        return NULL;
    bool is_sound = take(&rest, "{");
    while (is_sound && !take(&rest, "}")) {
        struct label_matcher matcher = {0};
        is_sound = query->matchers.count < MOST_MATCHERS && take_matcher(&rest, arena, &matcher) &&
                   (take(&rest, ",") || str_starts_with(rest, "}"));
        CLEANUP(regex_cleanup) struct regex *regex = NULL;
        if (is_sound && matcher.is_regex)
            TRY(regex_compile(str_from(matcher.value), true, &regex));
        if (is_sound)
            vector_push(&query->matchers, matcher);
    }
    if (is_sound && !rest.length)
        return NULL;
    return error_usage("'%.*s' is not a label selector such as {service_name=\"shop\"}", STR_ARG(text));
}
