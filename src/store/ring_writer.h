// Fills a flight recorder's folder (ring.h) and keeps it within its limits of age and size.
//
// Room is made before anything is written, so the size holds at every moment. Ages are counted on a clock that cannot
// be stepped. Being killed costs at most the chunk that was being written.
#pragma once

#include "store/ring.h"

enum {
    RING_SMALLEST_SIZE = 8 << 10
};

struct ring_limits {
    int64_t max_age;
    uint64_t max_size;
    int64_t seal_interval; // the longest that a segment stays open; the other limits may shorten it
};

struct held_segment {
    struct ring_segment segment;
    uint64_t size;
    int64_t born; // when its first sample was taken, on CLOCK_BOOTTIME
};

struct ring_writer {
    const char *path; // borrowed
    struct ring_limits limits;
    int folder, lock;
    int open_file; // of the last segment, or -1 if that is sealed
    VECTOR(struct held_segment) segments;
    uint64_t next_number;
    int64_t last_add; // on CLOCK_BOOTTIME
    int64_t last_end; // of the last chunk, by the time of day
    uint64_t seals;   // how many there have been

    // Chunks that the disk has had no room for. They are tried again with each new one.
    struct buffer backlog;
    uint64_t backlog_samples;
    int64_t backlog_born;
    uint64_t dropped_samples; // to be counted as lost in the next chunk
    bool has_complained;
};

// Makes the folder if need be, locks it, and seals what an agent that was killed left open.
MUST_USE struct error *ring_writer_open(struct ring_writer *ring, const char *path, struct ring_limits limits);

// Adds the profile's samples and events as a chunk. A disk that fails is a warning: recording goes on.
void ring_writer_add(struct ring_writer *ring, struct profile *profile);

// Writes what is held back, and seals the open segment.
MUST_USE struct error *ring_writer_finish(struct ring_writer *ring);

// The newest segments that together cover the last `window` ns and fit in `size`, as a .wick file.
void ring_writer_copy_window(const struct ring_writer *ring, int64_t window, uint64_t size, struct buffer *out);

// Accepts one that is all zeros.
void ring_writer_free(struct ring_writer *ring);
