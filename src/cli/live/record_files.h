// The files that `record` writes. Chunks go to the first .wick file as they come, so that it is a valid profile at
// any moment; every file gets its final form at the end.
#pragma once

#include "format/format.h"

struct record_file {
    const char *path;
    const struct format *format;
    bool is_written;
};

struct record_files {
    VECTOR(struct record_file) files;
    bool keeps_older;           // as NAME.old
    struct record_file *stream; // the first .wick file, or NULL
    int stream_fd;              // -1 until its first chunk
    uint64_t stream_size;
    bool stream_is_whole; // it holds every chunk so far
    struct buffer chunks; // all of them, still packed
    uint64_t sample_count;
};

// Finds out before the recording whether its files can be written. Nothing is created or moved yet.
MUST_USE struct error *record_files_plan(struct record_files *files, const text_vector *paths);

// Takes what the profile holds as one more chunk. After an error the chunk still counts for the final files.
MUST_USE struct error *record_files_add(struct record_files *files, const struct profile *profile, bool is_last);

// The whole recording. A very long one loses its sample times, to fit in memory.
MUST_USE struct error *record_files_load(const struct record_files *files, struct profile **profile);

// Writes every file that can be written, and returns the first error.
MUST_USE struct error *record_files_finish(struct record_files *files, const struct profile *profile,
                                           const char *title);

// When no file holds the whole recording, saves it in the temporary folder and says so in `error`.
MUST_USE struct error *record_files_rescue(const struct record_files *files, struct error *error);

void record_files_free(struct record_files *files);
