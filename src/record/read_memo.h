// Remembers small reads of a process's memory, for walks that are late anyway. A batch of a JVM's allocation samples
// looks up the same few code headers again and again, at a system call each.
#pragma once

#include "runtime/process.h"

enum {
    READ_MEMO_SLOTS = 512,
    READ_MEMO_BYTES = 336,
};

// All zeros is empty.
struct read_memo {
    uint32_t batch; // the owner changes it to forget everything
    struct remembered_read {
        uint64_t address;
        uint32_t batch;
        pid_t pid;
        uint32_t size;
        uint8_t bytes[READ_MEMO_BYTES];
    } slots[READ_MEMO_SLOTS];
};

bool read_memo_read(struct read_memo *memo, const struct process *process, uint64_t address, void *buffer, size_t size);
