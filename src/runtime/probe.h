// Probes: places in a process's code where the engine reports each pass. A hit costs the process about 12 µs.
#pragma once

#include "base/cursor.h"
#include "walk/frame.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    MAX_PROBES = 32, // of one runtime in one process
    PROBE_ARGUMENTS = 12,
    PROBE_READS = 4,
    PROBE_READ_SIZE = 128,
    PROBE_HOPS = 3,
    PROBE_ABSOLUTE = 255,
};

// Memory to copy at the hit, since it may be gone by the time that the hit is decoded. Its address starts as an
// argument (or 0) plus offsets[0]; each of the `hops` then loads a pointer from it and adds the next offset.
struct probe_read {
    uint16_t size;    // 0: unused; at most PROBE_READ_SIZE
    uint8_t argument; // an index, or PROBE_ABSOLUTE
    uint8_t hops;     // at most PROBE_HOPS
    bool is_string;   // stop at a NUL or at unreadable memory
    int64_t offsets[PROBE_HOPS + 1];
};

struct probe {
    uint16_t id;      // the runtime's own, given back in each hit
    uint64_t address; // in the process: a function's first instruction, or for USDT any address in the object's code
    const char *usdt_provider, *usdt_name; // static strings, or NULL for a function
    bool with_stack;
    struct probe_read reads[PROBE_READS];
};

struct probe_hit {
    uint32_t cookie; // as given to the engine; a runtime sees its own probe's id here
    uint64_t time_ns;
    pid_t pid, tid;
    uint64_t arguments[PROBE_ARGUMENTS]; // the USDT probe's, or the six of the C calling convention
    struct {
        const void *bytes;
        size_t size; // 0 if the read failed
    } reads[PROBE_READS];
    const struct walk_frame *frames; // if asked for; leaf first
    size_t frame_count;
    enum walk_end end;
};

// A number of `size` bytes at `offset` in what one of the hit's reads copied, or 0.
static inline uint64_t probe_hit_number(const struct probe_hit *hit, size_t read, size_t offset, size_t size) {
    struct cursor bytes = cursor_over(hit->reads[read].bytes, hit->reads[read].size);
    cursor_seek(&bytes, offset);
    return cursor_number(&bytes, size);
}
