// `wick serve`. One thread does the I/O, a pool decodes uploads, one thread writes them to the store in batches, and
// a second pool answers queries, so that neither slow queries nor a flood of uploads holds up the other.
#pragma once

#include "net/http/guard.h"
#include "net/http/listener.h"
#include "net/ingest/scraper.h"

// All is borrowed for the server's life.
struct server_options {
    struct store *store;
    struct listener listener;
    struct guard guard;
    const char *tls_certificate, *tls_key; // PEM text, or NULL
    size_t max_body, max_pending;
    struct intake_rules rules;
    VECTOR(struct scraper *) scrapers; // the server starts them, and frees them when it stops
};

struct server;

MUST_USE struct error *server_start(struct server_options *options, struct server **server);
// Finishes the requests in hand, and frees the server.
void server_stop(struct server *server);
