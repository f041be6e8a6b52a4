// The chunks of a .wick file; docs/wick-format.md is their specification. format_wick reads and writes whole files.
#pragma once

#include "format/format.h"

#define WICK_MAGIC "\x89WICK\r\n\x1a"
enum {
    WICK_FORMAT_VERSION = 1,
    WICK_HEADER_BYTES = 64,
    WICK_DEFAULT_LEVEL = 6
};

struct chunk_id {
    uint8_t bytes[16];
};

struct chunk_header {
    struct chunk_id id;
    int64_t start, end; // NO_TIME in a chunk without times
    bool has_wall_clock;
    uint32_t packed_bytes; // of the body, which follows the header
    uint32_t unpacked_bytes;
    uint32_t body_checksum;
};

extern const struct format format_wick;

// Adds one chunk with all the profile's samples and events and only the names that they use, in time that follows
// those and not the profile's tables. `id` is NULL for a random one; `level` is zstd's. Times take fewer bytes when
// they are whole microseconds apart.
MUST_USE struct error *chunk_encode(const struct profile *profile, const struct chunk_id *id, int level,
                                    struct buffer *out);

// The whole profile, in as many chunks as its size calls for.
MUST_USE struct error *wick_write(const struct profile *profile, const struct write_options *options,
                                  struct buffer *out);

// Checks and parses the header that `bytes` starts with.
MUST_USE struct error *chunk_header_parse(struct str bytes, struct chunk_header *header);
// Adds a chunk's contents to the profile. A damaged body adds nothing; one that is whole but malformed may add a part.
MUST_USE struct error *chunk_decode(const struct chunk_header *header, struct str body, struct profile *profile);

// Widens [start, end], which begin as NO_TIME, by the headers of the input's chunks. Nothing is unpacked.
void wick_scan_time_range(struct input *input, int64_t *start, int64_t *end);
