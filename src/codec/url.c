#include "codec/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>

#include "base/memory.h"

enum {
    LOOPBACK_NETWORK = 127
};

bool is_http_url(const char *text) {
    return strncasecmp(text, "http://", strlen("http://")) == 0 ||
           strncasecmp(text, "https://", strlen("https://")) == 0;
}

struct error *url_check(const char *text) {
    if (is_http_url(text) && url_split(str_from(text)).host.length)
        return NULL;
    AUTO_FREE char *shown = url_for_display(text);
    return error_usage("'%s' is not a URL such as http://127.0.0.1:4040", shown);
}

struct str address_split(struct str address, struct str *port) {
    bool bracketed = str_take_prefix(&address, "[");
    struct str host = str_take_until(&address, bracketed ? ']' : ':');
    if (bracketed)
        str_take_prefix(&address, ":");
    if (port)
        *port = address;
    return host;
}

struct url_parts url_split(struct str url) {
    struct url_parts parts = {0};
    parts.query = str_take_until(&url, '#');
    struct str rest = str_take_until(&parts.query, '?');
    size_t scheme_end = str_find(rest, "://");
    if (scheme_end != STR_NOT_FOUND) {
        parts.scheme = str_head(rest, scheme_end);
        rest = str_skip(rest, scheme_end + strlen("://"));
    }
    parts.address = str_head(rest, str_find_char(rest, '/'));
    parts.path = str_skip(rest, parts.address.length);
    str_take_suffix(&parts.path, "/");
    size_t at = str_find_last_char(parts.address, '@');
    if (at != STR_NOT_FOUND) {
        parts.credentials = str_head(parts.address, at);
        parts.address = str_skip(parts.address, at + 1);
    }
    parts.host = address_split(parts.address, NULL);
    return parts;
}

bool host_is_loopback(struct str host) {
    AUTO_FREE char *name = str_copy(host);
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, name, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == LOOPBACK_NETWORK;
    if (inet_pton(AF_INET6, name, &six) == 1)
        return IN6_IS_ADDR_LOOPBACK(&six);
    return strcasecmp(name, "localhost") == 0;
}

char *url_for_display(const char *url) {
    struct url_parts parts = url_split(str_from(url));
    return xasprintf("%.*s%s%.*s%.*s", STR_ARG(parts.scheme), parts.scheme.length ? "://" : "", STR_ARG(parts.address),
                     STR_ARG(parts.path));
}

void url_join(struct buffer *out, const char *base, const char *path) {
    struct url_parts parts = url_split(str_from(base));
    buffer_add_str(out, str_between(base, parts.path.data + parts.path.length));
    buffer_add(out, path);
    if (parts.query.length)
        buffer_printf(out, "?%.*s", STR_ARG(parts.query));
}

void url_add_parameter(struct buffer *out, const char *key, struct str value) {
    buffer_printf(out, "%c%s=", str_contains(buffer_str(out), "?") ? '&' : '?', key);
    for (size_t i = 0; i < value.length; i++) {
        unsigned char byte = (unsigned char)value.data[i];
        if ((isascii(byte) && isalnum(byte)) || byte == '-' || byte == '_' || byte == '.')
            buffer_add_char(out, (char)byte);
        else
            buffer_printf(out, "%%%02X", byte);
    }
}
