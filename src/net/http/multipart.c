#include "net/http/multipart.h"

#include <strings.h>

#include "base/memory.h"

static bool starts_with_any_case(struct str text, const char *prefix) {
    return text.length >= strlen(prefix) && strncasecmp(text.data, prefix, strlen(prefix)) == 0;
}

bool is_multipart(const char *content_type) {
    return starts_with_any_case(str_from(content_type), "multipart/form-data");
}

// The value after `prefix`, such as "name=", among a header's parameters.
static struct str header_parameter(struct str header, const char *prefix) {
    while (header.length) {
        struct str parameter = str_trim(str_take_until(&header, ';'));
        if (!starts_with_any_case(parameter, prefix))
            continue;
        parameter = str_skip(parameter, strlen(prefix));
        return str_take_prefix(&parameter, "\"") ? str_take_until(&parameter, '"') : parameter;
    }
    return STR("");
}

// Removes a part's headers, and returns the name that they give it.
static struct str take_headers(struct str *part) {
    struct str name = STR("");
    str_take_until(part, '\n'); // the rest of the boundary's line
    for (struct str line; (line = str_trim(str_take_until(part, '\n'))).length;)
        if (starts_with_any_case(line, "Content-Disposition:"))
            name = header_parameter(line, "name=");
    return name;
}

struct error *multipart_find(const char *content_type, struct str body, const char *name, struct str *contents) {
    *contents = (struct str){0};
    struct str boundary = header_parameter(str_from(content_type), "boundary=");
    if (!boundary.length)
        return error_new("the multipart Content-Type names no boundary");
    AUTO_FREE char *delimiter = xasprintf("\r\n--%.*s", STR_ARG(boundary));
    const char *opening = delimiter + strlen("\r\n");
    size_t first = str_find(body, opening);
    if (first == STR_NOT_FOUND)
        return error_new("the multipart body does not hold its boundary");
    body = str_skip(body, first + strlen(opening));
    while (!str_starts_with(body, "--")) {
        size_t length = str_find(body, delimiter);
        if (length == STR_NOT_FOUND)
            return error_new("the multipart body ends early");
        struct str part = str_head(body, length);
        if (str_is(take_headers(&part), name))
            *contents = part;
        body = str_skip(body, length + strlen(delimiter));
    }
    return NULL;
}
