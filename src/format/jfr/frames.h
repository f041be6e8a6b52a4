// Turns a chunk's stack frames into the profile's frames. Each chunk gives its methods anew under keys of its own, so
// across chunks they are known by a 64-bit hash of their names.
#pragma once

#include "format/jfr/chunk.h"

struct jfr_frame_key {
    uint64_t method;
    uint32_t line;
    uint32_t type;
};

// All zeros knows nothing.
struct jfr_frames {
    const struct jfr_field *method, *type; // of the chunk's StackFrame; the second may be NULL
    struct map by_key, hash_of_method;     // of the chunk at hand
    struct map by_names;
    struct buffer names;
};

void jfr_frames_start_chunk(struct jfr_frames *frames, const struct jfr_chunk *chunk, const struct jfr_field *method,
                            const struct jfr_field *type);
frame_id jfr_frames_add(struct jfr_frames *frames, struct jfr_chunk *chunk, struct jfr_frame_key key);
void jfr_frames_free(struct jfr_frames *frames);

static inline uint64_t jfr_frame_hash(struct jfr_frame_key key) {
    return hash_u64(key.method) + ((uint64_t)key.line << 32 | key.type);
}

static inline frame_id jfr_frame(struct jfr_frames *frames, struct jfr_chunk *chunk, struct jfr_frame_key key) {
    frame_id known = (frame_id)map_get(&frames->by_key, jfr_frame_hash(key));
    return known ? known : jfr_frames_add(frames, chunk, key);
}
