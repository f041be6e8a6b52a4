// A segment is one append-only file of a folder store. Its uploads share one dictionary, which each of them extends
// with the names that it is the first to use. That is what makes it small, and quick to merge.
//
//     file:    SEGMENT_MAGIC, then records
//     record:  u32 length, u64 XXH3 of the body, body
//     body:    u64 upload id; strings, frames, stack nodes and label sets, each a count and the new items; rows
//     row:     time, duration, kind's name, unit, label set, count, weight, bytes, period, size of entries, entries
//     entry:   step from the last stack id, count * 2 + 1 if more follows; then weight - count * period, and bytes
//
// Other numbers are varints. Ids continue from those of an empty profile, in which 0 is taken in each table.
#pragma once

#include "base/cursor.h"
#include "store/query.h"

#define SEGMENT_MAGIC "wick store 1\n"

// What a segment that is being written has so far.
struct segment_encoder {
    struct profile *dictionary; // starts as an empty profile
    struct map stacks;          // their hashes -> their ids in it
};

// Adds a record for `row_count` rows of the upload.
void segment_encode(struct segment_encoder *encoder, const struct upload *upload, const struct upload_row *rows,
                    size_t row_count, struct buffer *out);

// Reads the records that were whole when it was opened. A writer may still be adding more.
struct segment_reader {
    struct str mapping;
    struct cursor records;
    bool is_damaged; // it stopped at a record that is whole but wrong, and not just at a torn end
};

MUST_USE struct error *segment_open(struct segment_reader *reader, int descriptor);
// Sets `body` to what follows the id.
bool segment_next(struct segment_reader *reader, uint64_t *upload_id, struct cursor *body);
void segment_close(struct segment_reader *reader);

// Adds the segment's matching rows to the answer.
MUST_USE struct error *segment_select(struct segment_reader *reader, struct answer *answer);
