#include "runtime/python/threads.h"

#include "base/units.h"
#include "runtime/python/objects.h"

#include <stdio.h>

enum {
    MAX_THREADS = 16384,
    MAX_DEPTH = 4096,
    NAME_ATTEMPTS = 3, // a frame may return while it is being read
    // Where `struct pthread` has the thread's id.
    GLIBC_TID = 720,
    MUSL_TID = 48,
};

#define LIST_AFTER (5 * MILLISECOND)

static uint32_t read_u32(const struct python_image *image, uint64_t address) {
    return (uint32_t)python_read_pointer(image, address);
}

static bool is_state_of(const struct python_image *image, uint64_t state, pid_t inner_tid) {
    if (image->offsets.thread_native_id != 0)
        return read_u32(image, state + image->offsets.thread_native_id) == (uint32_t)inner_tid;
    uint64_t pointer = python_read_pointer(image, state + image->offsets.walk.thread_id);
    return read_u32(image, pointer + GLIBC_TID) == (uint32_t)inner_tid ||
           read_u32(image, pointer + MUSL_TID) == (uint32_t)inner_tid;
}

static void note_state(struct python_threads *threads, const struct python_image *image, uint64_t state) {
    if (image->offsets.thread_native_id != 0) {
        map_put(&threads->states, read_u32(image, state + image->offsets.thread_native_id), state);
        return;
    }
    uint64_t pointer = python_read_pointer(image, state + image->offsets.walk.thread_id);
    map_put(&threads->states, read_u32(image, pointer + MUSL_TID), state);
    map_put(&threads->states, read_u32(image, pointer + GLIBC_TID), state);
}

static void list_states(struct python_threads *threads, const struct python_image *image) {
    const struct python_layout *layout = &image->offsets.walk;
    size_t steps = 0;
    map_clear(&threads->states);
    for (uint64_t interpreter = python_read_pointer(image, layout->interpreters); interpreter && steps++ < MAX_THREADS;
         interpreter = python_read_pointer(image, interpreter + layout->interpreter_next)) {
        for (uint64_t state = python_read_pointer(image, interpreter + layout->interpreter_threads);
             state && steps++ < MAX_THREADS; state = python_read_pointer(image, state + layout->thread_next))
            note_state(threads, image, state);
    }
    threads->listed_ns = clock_ns(CLOCK_MONOTONIC);
}

static uint64_t find_state(struct python_threads *threads, const struct python_image *image, pid_t inner_tid) {
    uint64_t state = map_get(&threads->states, (uint64_t)inner_tid);
    if (state && is_state_of(image, state, inner_tid))
        return state;
    if (clock_ns(CLOCK_MONOTONIC) - threads->listed_ns < LIST_AFTER)
        return 0;
    list_states(threads, image);
    return map_get(&threads->states, (uint64_t)inner_tid);
}

// The chain changes while it is read, but its root does not.
static uint64_t find_root_frame(const struct python_image *image, uint64_t state) {
    const struct python_layout *layout = &image->offsets.walk;
    uint64_t frame = python_read_pointer(image, state + layout->thread_frame);
    if (layout->has_cframe)
        frame = python_read_pointer(image, frame + layout->cframe_frame);
    uint64_t root = 0;
    for (size_t depth = 0; frame && depth < MAX_DEPTH; depth++) {
        if (layout->scheme != PYTHON_ENTRY_FRAMES ||
            (uint8_t)read_u32(image, frame + layout->frame_owner) < PYTHON_FIRST_SHIM_OWNER)
            root = frame;
        frame = python_read_pointer(image, frame + layout->frame_previous);
    }
    return root;
}

// A threading.Thread starts in its method _bootstrap, whose first local variable is `self`.
static bool read_name(const struct python_image *image, uint64_t state, struct buffer *name) {
    const struct python_layout *layout = &image->offsets.walk;
    uint64_t root = find_root_frame(image, state);
    uint64_t code = python_read_pointer(image, root + layout->frame_code) & ~(uint64_t)PYTHON_REFERENCE_TAGS;
    AUTO_BUFFER struct buffer function = {0};
    if (!python_read_text(image, python_read_pointer(image, code + layout->code_name), &function) ||
        !str_ends_with(buffer_str(&function), "_bootstrap"))
        return false;
    uint64_t self = python_read_pointer(image, root + image->offsets.frame_locals) & ~(uint64_t)PYTHON_REFERENCE_TAGS;
    return python_read_text(image, python_read_attribute(image, self, "_name"), name);
}

bool python_thread_name(struct python_threads *threads, const struct python_image *image, pid_t inner_tid, char *name,
                        size_t size) {
    AUTO_BUFFER struct buffer text = {0};
    if (inner_tid == image->process->inner_pid) {
        snprintf(name, size, "MainThread");
        return true;
    }
    uint64_t state = find_state(threads, image, inner_tid);
    bool has_name = false;
    for (int attempt = 0; state != 0 && !has_name && attempt < NAME_ATTEMPTS; attempt++)
        has_name = read_name(image, state, &text);
    if (!has_name)
        return false;
    snprintf(name, size, "%s", buffer_text(&text));
    return true;
}

void python_threads_free(struct python_threads *threads) {
    map_free(&threads->states);
}

static bool learn_slot(const struct python_image *image, uint64_t state, int32_t from, int32_t to, int32_t *slot) {
    uint64_t words[(PYTHON_SLOTS_BELOW + PYTHON_SLOTS_ABOVE) / 8];
    uint64_t pointer = python_read_pointer(image, state + image->offsets.walk.thread_id);
    if (*slot != 0 || !process_read(image->process, pointer + (uint64_t)(int64_t)from, words, (size_t)(to - from)))
        return false;
    for (int32_t offset = from; offset < to && *slot == 0; offset += 8) {
        if (words[(offset - from) / 8] == state)
            *slot = offset;
    }
    return *slot != 0;
}

bool python_learn_thread_slots(const struct python_image *image, struct python_layout *layout) {
    uint64_t state =
        python_read_pointer(image, python_read_pointer(image, layout->interpreters) + layout->interpreter_threads);
    if (state == 0)
        return false;
    bool is_below = learn_slot(image, state, -PYTHON_SLOTS_BELOW, 0, &layout->thread_slots[0]);
    return learn_slot(image, state, 0, PYTHON_SLOTS_ABOVE, &layout->thread_slots[1]) || is_below;
}
