// Follows a file that a process keeps adding to.
#pragma once

#include "base/buffer.h"
#include "runtime/jitmap/readers.h"
#include "runtime/process.h"

struct growing_file {
    bool is_open;
    int fd;
    uint64_t offset;
    uint64_t read_at_ns;
    struct buffer pending; // read, and not yet consumed
};

// Refuses a file that is not the process's own, or that an earlier process with its id left. Sets errno.
bool growing_file_open(struct growing_file *file, const struct process *process, const char *path);
// Adds a bounded piece of what is new to `pending`. Returns whether there was any.
bool growing_file_read(struct growing_file *file, struct time_span *written);
void growing_file_consume(struct growing_file *file, size_t length);
void growing_file_close(struct growing_file *file);
