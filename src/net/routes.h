// The table of what the server answers, and how each protocol words a reply.
#pragma once

#include "net/http/guard.h"
#include "net/ingest/decoders.h"
#include "net/query/api.h"

#define WICK_UPLOAD_PATH "/api/v1/chunks"
#define OTLP_CONTENT_TYPE "application/x-protobuf"

enum protocol {
    PROTOCOL_PLAIN,
    PROTOCOL_CONNECT,
    PROTOCOL_OTLP
};

// With neither `decode` nor `answer`, it is /metrics.
struct route {
    const char *method;
    const char *path; // one that is longer than "/" and ends in a slash matches all below it
    enum access access;
    enum protocol protocol;
    upload_decoder *decode;
    query_handler *answer;
};

// NULL for an unknown path.
const struct route *route_find(const char *path);
// Refuses a request whose method, type or encoding the route does not take.
void route_check(const struct route *route, struct exchange *exchange);
// The reply to an upload that has been stored.
void route_acknowledge(const struct route *route, struct exchange *exchange);
// Rewrites the plain text of a failure in the protocol's own form.
void route_word_failure(const struct route *route, struct exchange *exchange);
