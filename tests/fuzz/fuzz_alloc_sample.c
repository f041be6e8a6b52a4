// Arbitrary bytes as a slot that a target has filled.
#include "record/alloc_walk.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_nothing(const struct process *process, uint64_t address, void *buffer, size_t size) {
    (void)process, (void)address, (void)buffer, (void)size;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct walk_frame frames[WALK_MAX_FRAMES];
    static struct read_memo memo;
    struct channel_sample sample;
    if (size < sizeof(sample))
        return 0;
    memcpy(&sample, data, sizeof(sample));
    struct mapping everything = {.start = 1, .end = UINT64_MAX, .path = "", .is_jit = true};
    struct process process = {.mappings = &everything, .mapping_count = 1, .read_override = read_nothing};
    size_t count;
    alloc_walk(&process, &memo, &sample, cursor_over(data + sizeof(sample), size - sizeof(sample)), frames, &count);
    if (alloc_count_own_frames(&process, &sample, frames, count) > count)
        abort();
    return 0;
}
