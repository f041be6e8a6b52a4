// The flight recorder's folder, as its readers see it. ring_writer.h fills it.
//
//   000000000041.wick       a sealed segment: one compact chunk, never changed again
//   000000000042.live.wick  the open segment, which gains a small chunk every second
//   .wick-ring              marks the folder, and is locked by its agent
//   snapshots/              windows copied out by triggers
//
// Segments are numbered in the order of writing, whatever the clock does. Sealing makes the first name before it
// removes the second, so a reader that tries them in the other order gets every sample once, without any lock.
#pragma once

#include "format/format.h"

#define RING_MARKER ".wick-ring"

struct ring_segment {
    uint64_t number;
    bool sealed;
};

typedef VECTOR(struct ring_segment) ring_segment_list;

struct segment_name {
    char text[40];
};

struct segment_name ring_segment_name(struct ring_segment segment);

bool ring_is_folder(const char *path);

// The segments of the open `folder`, oldest first. One that is there in both forms is listed as sealed.
MUST_USE struct error *ring_list(int folder, ring_segment_list *segments);

// Opens a segment in the form that it has now. Returns -1, with ENOENT if it has aged out meanwhile.
int ring_open_segment(int folder, uint64_t number);

// What the headers of a segment's chunks say. A torn tail is left out.
struct segment_span {
    int64_t start, end; // NO_TIME without a chunk
    int64_t last_end;   // of its last chunk, which is earlier than `end` after the clock is put back
    uint64_t whole_bytes;
    bool is_damaged; // a header is bad, so the times may not be all
};

struct segment_span ring_scan_segment(int file);

// Adds an open segment to a profile, which the caller validates. Damage is a warning.
MUST_USE struct error *ring_read_segment(int file, const char *name, const struct read_options *options,
                                         struct profile *profile);

// From the earliest time to that of the newest sample. Both begin as NO_TIME, and are only widened.
MUST_USE struct error *ring_time_range(const char *path, int64_t *start, int64_t *end);

// Adds the chunks that overlap the options' time range, and unpacks no others.
MUST_USE struct error *ring_read(const char *path, const struct read_options *options, struct profile *profile);
