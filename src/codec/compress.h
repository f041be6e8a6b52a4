// gzip and zstd on data held in memory. Each function adds its result to `out`. codec/input.h unpacks streams.
#pragma once

#include "base/buffer.h"

// `level` is zlib's, 1 to 9.
void gzip_compress(struct str data, int level, struct buffer *out);
void zstd_compress(struct str data, int level, struct buffer *out);
// For data that unpacks to exactly `size` bytes.
MUST_USE struct error *zstd_decompress_exactly(struct str packed, size_t size, struct buffer *out);
