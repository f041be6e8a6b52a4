// Names the walker's Python frames from their code objects, and remembers those for when they are freed.
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "runtime/python/layout.h"
#include "runtime/runtime.h"

// All zeros is an empty one.
struct python_codes {
    struct map by_identity;
    bool has_module_mark;
    uint16_t module_mark; // of the name "<module>", which modules share in most versions
    struct buffer file;   // of the last frame whose code had been freed
};

// Names the first of `frames`; the rest are its callers. One whose code was freed before it could be read is "[unknown
// Python function]".
void python_name_frame(struct python_codes *codes, const struct python_image *image, const struct walk_frame *frames,
                       size_t count, uint64_t time_ns, struct frame_names *names);
void python_codes_free(struct python_codes *codes);
