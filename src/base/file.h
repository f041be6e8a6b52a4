// Whole-file reads, and writes that are all or nothing.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

// 0, or the errno of the write that failed.
int write_fully(int descriptor, const void *bytes, size_t length);
// Adds the rest of a file to `contents`; more than `limit` bytes is an error. Works on /proc.
MUST_USE struct error *read_descriptor(int descriptor, size_t limit, struct buffer *contents);
MUST_USE struct error *read_file(const char *path, size_t limit, struct buffer *contents);
// Opens for reading what an O_PATH descriptor points at, if that is a regular file: opening a device or a FIFO can have
// effects. Returns -1 otherwise.
int reopen_regular_file(int path_descriptor);

// A file that appears under its name only once it is complete, so a failed write neither leaves a part nor
// destroys an older file. "-" is standard output; a device or a FIFO is written in place.
struct output_file {
    struct buffer out;
    char *path;
    char *temporary_path; // NULL when written in place
    bool durable;         // set it to have the commit wait for the disk
};

// `mode` is that of a new file, before the umask; a file that is replaced keeps its own.
MUST_USE struct error *output_file_open(struct output_file *file, const char *path, mode_t mode);
// Commits the file if `outcome` is NULL and drops it otherwise. Returns the first error.
MUST_USE struct error *output_file_close(struct output_file *file, struct error *outcome);

// Under sudo, gives a file that wick has just made to the user who called it.
void give_to_sudo_caller(int descriptor);
