// The memory that wick shares with the processes whose allocations it samples.
//
// A thread that samples an allocation claims a free slot, copies its registers and its stack there, and marks the slot
// ready; wick walks the copy later. No lock is held and nothing is waited for, so either side may die at any moment.
// It is System V shared memory: that leaves no descriptor in the target, cannot be cut short or run out of disk, and
// goes away with its last user. wick trusts nothing that it reads here.
#pragma once

#include "walk/registers_x86_64.h"

#include <stdatomic.h>
#include <stddef.h>

// "ID:TOKEN", in decimal. The token tells the channel from whatever has its id after wick has gone.
#define CHANNEL_VARIABLE "WICK_ALLOC_CHANNEL"
#define INJECTED_LIBRARY "libwick-alloc.so"

enum {
    // Each class holds slots four times as large as the last, and a quarter as many. Pages cost nothing until used.
    CHANNEL_CLASSES = 6,
    CHANNEL_CLASS_BYTES = 32 << 20,
    CHANNEL_SMALLEST_SLOT = 2 << 10,
    CHANNEL_MOST_SLOTS = CHANNEL_CLASS_BYTES / CHANNEL_SMALLEST_SLOT,
    CHANNEL_TYPE_SIZE = 200,
    CHANNEL_MOST_WIDENING = 4,
    PROCESS_NUMBERS = 1 << 16,
    // Enough for 50 GB of live memory at the usual period.
    LIVE_BUCKETS = 1 << 15,
    LIVE_BUCKET_SIZE = 8,
    LIVE_CELLS = LIVE_BUCKETS * LIVE_BUCKET_SIZE,
};

// In a slot, this is followed by `piece_count` pieces. The first is the stack.
struct channel_sample {
    uint64_t time_ns;  // CLOCK_MONOTONIC
    uint64_t size;     // of the allocation, in bytes
    uint64_t live_key; // what `live_cell` holds until the allocation is freed; 0 if it is not followed
    uint32_t live_cell;
    uint32_t thinning; // it was kept with a chance of 1 in 2^thinning, because wick had fallen behind
    uint32_t widening; // it was drawn with 2^widening times the period: see widening.h
    int32_t pid, tid;
    uint32_t process_number;
    uint32_t was_certain; // to be sampled, for its size
    uint32_t piece_count;
    uint32_t has_runtime_state; // the pieces hold what a runtime's step reads beside the stack
    struct walk_registers registers;
    char type[CHANNEL_TYPE_SIZE];
};

// A copy of the target's memory: this, then `size` bytes, padded to a multiple of 8.
struct channel_piece {
    uint64_t address, size;
};

struct channel_class {
    _Atomic uint64_t taken[CHANNEL_MOST_SLOTS / 64];
    _Atomic uint64_t ready[CHANNEL_MOST_SLOTS / 64];
    _Atomic uint32_t taken_count;
};

struct channel {
    uint64_t token;
    uint64_t period; // mean bytes between samples
    uint32_t wants_heap;
    uint32_t may_widen;
    _Atomic uint32_t is_closed;
    _Atomic uint64_t heartbeat_ns;  // when wick last looked
    _Atomic uint32_t doorbell;      // a futex: a target asks wick to look now
    _Atomic uint32_t rounds;        // a futex: how often wick has emptied the slots
    _Atomic uint32_t process_count; // that have joined
    _Atomic uint32_t lost;          // samples that found no slot or no cell
    int32_t pids[PROCESS_NUMBERS];  // by number; a process takes a new one when it calls exec
    struct channel_class classes[CHANNEL_CLASSES];
    // A hash set of the sampled allocations that have not been freed. A free only clears a cell, so none is ever lost.
    _Alignas(64) _Atomic uint64_t live[LIVE_CELLS];
    _Alignas(4096) unsigned char slots[CHANNEL_CLASSES][CHANNEL_CLASS_BYTES];
};

static inline size_t channel_slot_size(unsigned size_class) {
    return (size_t)CHANNEL_SMALLEST_SLOT << 2 * size_class;
}

static inline uint32_t channel_slot_count(unsigned size_class) {
    return (uint32_t)CHANNEL_MOST_SLOTS >> 2 * size_class;
}
