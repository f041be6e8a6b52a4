// HTTP and HTTPS through libmicrohttpd, which is loaded on first use. One thread does all the I/O and calls the
// hooks, which must not block; a request is answered later, from any thread, with http_server_finish().
// Bodies are held in memory, so their size and their sum are limited here.
#pragma once

#include "net/http/exchange.h"
#include "net/http/listener.h"

struct http_server_options {
    const char *tls_certificate; // PEM text, or NULL for plain HTTP
    const char *tls_key;
    size_t max_body; // more gets 413
    void *context;
    // The headers have arrived. Giving the exchange a reply refuses the request without keeping its body.
    void (*admit)(void *context, struct exchange *exchange);
    // The body has arrived.
    void (*handle)(void *context, struct exchange *exchange);
    // The last look at any reply before it is sent.
    void (*replying)(void *context, struct exchange *exchange);
};

struct http_server;

// Opens the listener. The options' strings must outlive the server.
MUST_USE struct error *http_server_start(const struct http_server_options *options, struct listener *listener,
                                         struct http_server **server);
// Sends the reply of an exchange that `handle` was given. The exchange is no longer the caller's.
void http_server_finish(struct exchange *exchange);
// Refuses new requests, waits for those in hand, and frees the server.
void http_server_stop(struct http_server *server);
