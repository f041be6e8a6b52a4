// Reads the BPF ring buffer in place. Unlike libbpf's reader it stops at a position chosen beforehand, which lets the
// engine merge its records with those of other buffers. The layout is in the kernel's Documentation/bpf/ringbuf.rst.
#pragma once

#include "base/error.h"
#include "engine/bpf/shared.h"

struct record_ring {
    uint64_t *consumer;
    const uint64_t *producer; // the data follows its page, mapped twice so that no record wraps
    size_t size;
    uint64_t next; // just past the record that was returned last
};

MUST_USE struct error *record_ring_open(struct record_ring *ring, int map, size_t size);
// The position after the last record begun so far.
uint64_t record_ring_end(const struct record_ring *ring);
// Frees the previous record and returns the next one before `end`. NULL: there is none, or it is still being written.
const struct bpf_record *record_ring_next(struct record_ring *ring, uint64_t end);
void record_ring_close(struct record_ring *ring);
