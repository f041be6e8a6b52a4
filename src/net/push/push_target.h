// The kinds of server that an agent can push to. Each is one row of the table in push_target.c.
#pragma once

#include "model/profile.h"

struct push_target {
    const char *name;
    const char *path; // added to the URL, unless it is there already
    const char *content_type;
    const char *extra_header;
    // Makes the request for one segment. `seed` is the same on every retry. NULL for a server that takes the ring's
    // chunks as they are, several at a time.
    void (*encode)(const struct profile *profile, uint64_t seed, struct buffer *body);
};

// By `name`, or if that is NULL by the URL's path, and failing that wick's own. Adds the URL to post to.
MUST_USE struct error *push_target_choose(const char *name, const char *url, const struct push_target **target,
                                          struct buffer *endpoint);

// A PushRequest with one series for each service and kind.
void pyroscope_encode_push(const struct profile *profile, uint64_t seed, struct buffer *body);
