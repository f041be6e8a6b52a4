// HTTP and HTTPS requests through libcurl, which is loaded on first use. Redirects are never followed, so a token
// goes only where it was sent. Certificates are checked against the system's, or against the file in SSL_CERT_FILE.
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"

// Keeps its connection open between calls. For one thread at a time; all zeros is a new client.
struct http_client {
    void *handle;
};

struct http_call {
    const char *url;
    const char *content_type; // set for a POST
    const char *extra_header; // "Name: value", or NULL
    struct str body;
    const char *token; // sent as a bearer token; "USER:PASSWORD" is sent as basic authentication
    int64_t timeout;   // ns
    size_t reply_limit;
    const atomic_bool *cancel; // ends the call within a second of becoming true; may be NULL
};

// Replaces `reply` with the body. An error means that no whole answer came; any status is an answer.
MUST_USE struct error *http_send(struct http_client *client, const struct http_call *call, int *status,
                                 struct buffer *reply);
// "HTTP 400: the reply's first line".
MUST_USE struct error *http_status_error(int status, struct str reply);
void http_client_close(struct http_client *client);
// Loads libcurl now, to learn early that it is missing.
MUST_USE struct error *http_client_load(void);
