// A source of bytes, and the filters that can be stacked on one. Readers use codec/input.h instead.
#pragma once

#include "base/buffer.h"

struct stream {
    // Gives at least one byte, or none at the end.
    struct error *(*read)(struct stream *stream, char *into, size_t room, size_t *got);
    void (*free)(struct stream *stream);
    bool ended_early; // the packed data was cut
};

// Each filter first reads `held`, which it copies, and then `source`, which it owns and which may be NULL.
struct stream *stream_of_descriptor(int descriptor);
struct stream *stream_gunzip(struct str held, struct stream *source);
struct stream *stream_unzstd(struct str held, struct stream *source);
// `encoding` is an iconv name. The result is UTF-8.
struct stream *stream_recode(struct str held, struct stream *source, const char *encoding);

// Reads `source`, which it owns, on another thread. `source` must never block for long, since freeing waits for it.
struct stream *stream_read_ahead(struct stream *source);
