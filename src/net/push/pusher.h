// Uploads a ring's sealed segments, oldest first, on a thread of its own. The ring is the queue: the pusher only keeps
// the number of the last segment that the server has taken, in a dot file there, so it catches up after an outage or
// a restart. A segment may be sent twice, and is then the same request both times.
#pragma once

#include "base/error.h"

// Borrowed for the pusher's life.
struct pusher_options {
    const char *url;
    const char *format;     // wick, pyroscope or otlp; NULL goes by the URL's path
    const char *token_file; // NULL takes WICK_WRITE_TOKEN, if that is set
    const char *dir;        // the ring
};

struct pusher;

// Checks the options, and touches neither the ring nor the network.
MUST_USE struct error *pusher_new(const struct pusher_options *options, struct pusher **pusher);
// The ring must exist by now. A server that is down is a warning, not an error.
MUST_USE struct error *pusher_start(struct pusher *pusher);
// Call it when a segment has been sealed. NULL is ignored.
void pusher_wake(struct pusher *pusher);
// Sends what is left, for a few seconds at most, and frees the pusher. NULL is ignored.
void pusher_stop(struct pusher *pusher);
