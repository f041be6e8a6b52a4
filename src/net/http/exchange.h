// One HTTP request and its reply, as plain data that knows nothing of sockets.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vector.h"

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_TOO_LARGE = 413,
    HTTP_UNSUPPORTED_TYPE = 415,
    HTTP_UNPROCESSABLE = 422,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_UNAVAILABLE = 503,
};

struct http_pair {
    const char *name;
    const char *value;
};

typedef VECTOR(struct http_pair) http_pairs;

// All zeros is an empty exchange.
struct exchange {
    const char *method;
    const char *path;
    http_pairs headers;
    http_pairs parameters; // of the query string, decoded
    struct buffer body;
    struct arena arena; // holds the strings above, and whatever a handler needs until the reply

    enum http_status status; // 0 until there is a reply
    const char *content_type;
    struct buffer reply;
};

void exchange_add_pair(struct exchange *exchange, http_pairs *pairs, struct str name, struct str value);
// These give "" for what is absent.
const char *exchange_header(const struct exchange *exchange, const char *name);
const char *exchange_parameter(const struct exchange *exchange, const char *name);
// Sets the status to 200, and returns the buffer for the body.
struct buffer *exchange_reply(struct exchange *exchange, const char *content_type);
// Replies with the error's message as plain text, and frees the error.
void exchange_fail(struct exchange *exchange, enum http_status status, struct error *error);
void exchange_free(struct exchange *exchange);
