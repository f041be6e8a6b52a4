// The parts of an http:// or https:// URL (RFC 3986), and query strings.
#pragma once

#include "base/buffer.h"

// Each borrows from the URL, without its delimiters.
struct url_parts {
    struct str scheme;
    struct str credentials; // USER:PASSWORD
    struct str address;     // HOST:PORT
    struct str host;        // an IPv6 address comes without its brackets
    struct str path;        // without a slash at its end
    struct str query;
};

bool is_http_url(const char *text);
// A usage error unless `text` is one.
MUST_USE struct error *url_check(const char *text);
struct url_parts url_split(struct str url);
// Splits HOST:PORT, [IPV6]:PORT or HOST. Returns the host; `port` may be NULL.
struct str address_split(struct str address, struct str *port);
// localhost, 127.x.y.z or ::1.
bool host_is_loopback(struct str host);

// `url` without its password and query, for messages. The caller frees it.
char *url_for_display(const char *url);
// Adds `base` with `path` after its own path, keeping its query.
void url_join(struct buffer *out, const char *base, const char *path);
// Adds ?KEY=VALUE or &KEY=VALUE to the URL in `out`.
void url_add_parameter(struct buffer *out, const char *key, struct str value);
