// Appends uploads to the segments of one hour, and knows which uploads the hour already has.
// A segment is never reopened or cut back: after a restart or a failed write the hour goes on in a new one.
#pragma once

#include "store/folder/segment.h"

struct hour_writer {
    int folder; // borrowed
    int64_t hour;
    struct map upload_ids;
    uint64_t number; // of the current segment, or of the last if none is open
    int descriptor;  // -1 when none is
    uint64_t size;   // of the current segment, with what is still unwritten
    int64_t created, last_used;
    struct segment_encoder encoder;
    struct buffer unwritten;
};

// After any failure, only hour_writer_close() may be called.
MUST_USE struct error *hour_writer_open(struct hour_writer *writer, int folder, int64_t hour);
// The rows must lie in the hour. Does nothing if the hour has this upload.
MUST_USE struct error *hour_writer_add(struct hour_writer *writer, const struct upload *upload,
                                       const struct upload_row *rows, size_t row_count);
// Makes what was added durable, and adds its size to `bytes_written`.
MUST_USE struct error *hour_writer_commit(struct hour_writer *writer, uint64_t *bytes_written);
// Follows a commit. The next upload starts a new segment, with an empty dictionary.
void hour_writer_end_segment(struct hour_writer *writer);
void hour_writer_close(struct hour_writer *writer);
