// Samples CPython's allocations. Its objects come from an allocator of its own, which malloc() never sees, so that is
// wrapped through PyMem_SetAllocator() before the interpreter starts.
#include "inject/sampler.h"
#include "walk/python_versions.h"

#include <dlfcn.h>
#include <pthread.h>

enum {
    SMALL_REQUEST = 512, // pymalloc passes larger ones on to malloc()
    MAX_DEPTH = 2048,
    CFRAME_SIZE = 24,
    PAGE_BYTES = 4096,
    // PyMemAllocatorDomain
    DOMAIN_RAW = 0,
    DOMAIN_MEMORY = 1,
    DOMAIN_OBJECT = 2,
};

// PyMemAllocatorEx
struct allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *address, size_t size);
    void (*free)(void *context, void *address);
};

static struct allocator next_memory, next_object;

static struct {
    bool is_known;
    struct python_layout layout;
    const char *(*thread_state)(void);
    int (*is_finalizing)(void);
    void (*get_allocator)(int domain, struct allocator *allocator);
    void (*set_allocator)(int domain, const struct allocator *allocator);
    bool wants_heap;
    size_t small_limit; // requests of up to this size never reach malloc()
    bool is_in_place;   // the wrappers have been called, or put back
    bool has_finished;
} python;

__attribute__((noinline)) static void *large_malloc(const struct allocator *next, size_t size) {
    int64_t countdown = sampler_pause();
    return sampler_count(countdown, next->malloc(next->context, size), size);
}

__attribute__((noinline)) static void *sampled_small_malloc(const struct allocator *next, size_t size) {
    sampler_pause();
    void *address = next->malloc(next->context, size);
    sampler_take(size, address, NULL);
    return address;
}

static inline void *allocate(const struct allocator *next, void *context, size_t size) {
    if (size - 1 >= python.small_limit)
        return large_malloc(next, size);
    return sampler_is_due(size) ? sampled_small_malloc(next, size) : next->malloc(context, size);
}

static inline void *allocate_zeros(const struct allocator *next, void *context, size_t count, size_t size) {
    int64_t countdown = sampler_pause();
    return sampler_count(countdown, next->calloc(context, count, size), count * size);
}

static inline void *reallocate(const struct allocator *next, void *context, void *address, size_t size) {
    sampler_forget((uintptr_t)address);
    int64_t countdown = sampler_pause();
    return sampler_count(countdown, next->realloc(context, address, size), size);
}

static void *memory_malloc(void *context, size_t size) {
    return allocate(&next_memory, context, size);
}

static void *object_malloc(void *context, size_t size) {
    return allocate(&next_object, context, size);
}

static void *memory_calloc(void *context, size_t count, size_t size) {
    return allocate_zeros(&next_memory, context, count, size);
}

static void *object_calloc(void *context, size_t count, size_t size) {
    return allocate_zeros(&next_object, context, count, size);
}

static void *memory_realloc(void *context, void *address, size_t size) {
    return reallocate(&next_memory, context, address, size);
}

static void *object_realloc(void *context, void *address, size_t size) {
    return reallocate(&next_object, context, address, size);
}

// On its way out the interpreter frees everything, leaks and code objects included. It begins with lists such as
// sys.path, whose items lie in this domain, so this is the moment to see what is live and to have the frames named.
static void memory_free(void *context, void *address) {
    python.is_in_place = true;
    if (!python.has_finished && python.is_finalizing()) {
        python.has_finished = true;
        sampler_freeze_heap();
        sampler_flush();
    }
    sampler_forget((uintptr_t)address);
    next_memory.free(context, address);
}

static void object_free(void *context, void *address) {
    sampler_forget((uintptr_t)address);
    next_object.free(context, address);
}

// The wrappers keep the contexts, so a thread that is allocating meanwhile finds a sound allocator either way.
static void wrap_allocators(bool may_be_pymalloc) {
    struct allocator raw;
    python.get_allocator(DOMAIN_RAW, &raw);
    python.get_allocator(DOMAIN_MEMORY, &next_memory);
    python.get_allocator(DOMAIN_OBJECT, &next_object);
    python.small_limit =
        may_be_pymalloc && next_object.context == raw.context && next_object.malloc != raw.malloc ? SMALL_REQUEST : 0;
    python.set_allocator(DOMAIN_MEMORY, &(struct allocator){next_memory.context, memory_malloc, memory_calloc,
                                                            memory_realloc, memory_free});
    python.set_allocator(DOMAIN_OBJECT,
                         &(struct allocator){next_object.context, object_malloc, object_calloc, object_realloc,
                                             python.wants_heap ? object_free : next_object.free});
}

// PYTHONMALLOC and -X dev replace the allocators before their first use. tracemalloc only wraps them, and later.
static void wrap_again_if_replaced(void) {
    struct allocator current;
    python.get_allocator(DOMAIN_MEMORY, &current);
    if (current.free != memory_free)
        wrap_allocators(false);
    python.is_in_place = true;
}

static const char *pointer_at(const char *address) {
    return *(const char *const *)(const void *)address;
}

// The walker finds the thread's state as a word near its thread pointer, and the thread may have ended by then.
static void capture_thread_slot(struct capture *capture, const char *thread) {
    static INJECT_THREAD_LOCAL const char *slot;
    const char *pointer = (const char *)pthread_self(); // NOLINT(performance-no-int-to-ptr)
    size_t readable = PAGE_BYTES - (uintptr_t)pointer % PAGE_BYTES;
    for (size_t offset = 0; !slot && offset < PYTHON_SLOTS_ABOVE && offset < readable; offset += sizeof thread) {
        if (pointer_at(pointer + offset) == thread)
            slot = pointer + offset;
    }
    if (slot)
        capture_add(capture, slot, sizeof thread);
}

static void capture_frames(struct capture *capture, const char *frame) {
    const struct python_layout *layout = &python.layout;
    size_t frame_size = layout->scheme == PYTHON_FRAME_PER_CALL ? PYTHON_FRAME_WORDS * 8 : PYTHON_SHORT_FRAME;
    const char *last_code = NULL;
    for (int depth = 0; frame && depth < MAX_DEPTH && capture_add(capture, frame, frame_size); depth++) {
        const char *code = pointer_at(frame + layout->frame_code);
        code -= (uintptr_t)code & PYTHON_REFERENCE_TAGS;
        bool is_entry = layout->scheme == PYTHON_ENTRY_FRAMES && frame[layout->frame_owner] >= PYTHON_FIRST_SHIM_OWNER;
        if (!is_entry && code && code != last_code)
            capture_add(capture, code + (layout->code_first_line & ~7U), (size_t)PYTHON_CODE_WORDS * 8);
        last_code = code;
        frame = pointer_at(frame + layout->frame_previous);
    }
}

// A thread's own frames stand still while it allocates, with or without the GIL, until the interpreter frees them
// all at its end.
bool capture_python(struct capture *capture) {
    const struct python_layout *layout = &python.layout;
    const char *thread = python.is_known && !python.is_finalizing() ? python.thread_state() : NULL;
    if (!thread)
        return false;
    if (!python.is_in_place)
        wrap_again_if_replaced();
    capture_thread_slot(capture, thread);
    capture_add(capture, thread, layout->thread_id + sizeof(uint64_t));
    const char *frame = pointer_at(thread + layout->thread_frame);
    if (layout->has_cframe) {
        const char *root = frame;
        while (pointer_at(root + layout->cframe_previous))
            root = pointer_at(root + layout->cframe_previous);
        capture_add(capture, root, CFRAME_SIZE);
        frame = pointer_at(frame + layout->cframe_frame);
    }
    capture_frames(capture, frame);
    return true;
}

static bool learn_layout(void) {
    const char *(*get_version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    const uint64_t *runtime = get_version ? dlsym(RTLD_DEFAULT, "_PyRuntime") : NULL;
    if (!runtime || dlsym(RTLD_DEFAULT, PYTHON_TRACE_REFS_SYMBOL))
        return false;
    // A release is "3.12.1 (main...", and an alpha or a beta "3.12.0a1 (main...".
    const char *at = get_version();
    unsigned numbers[3] = {0};
    for (size_t i = 0; i < 3; at += *at == '.', i++) {
        while (*at >= '0' && *at <= '9')
            numbers[i] = numbers[i] * 10 + (unsigned)(*at++ - '0');
    }
    struct python_offsets offsets;
    if (numbers[0] != 3 || *at == 'a' || *at == 'b' || !python_find_offsets(numbers[1], runtime, &offsets))
        return false;
    python.layout = offsets.walk;
    python.thread_state = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    python.is_finalizing = dlsym(RTLD_DEFAULT, numbers[1] >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing");
    python.get_allocator = dlsym(RTLD_DEFAULT, "PyMem_GetAllocator");
    python.set_allocator = dlsym(RTLD_DEFAULT, "PyMem_SetAllocator");
    return python.thread_state && python.is_finalizing && python.get_allocator && python.set_allocator;
}

__attribute__((constructor)) static void join_python(void) {
    struct channel *channel = sampler_channel();
    python.is_known = channel && learn_layout();
    if (python.is_known) {
        python.wants_heap = channel->wants_heap;
        wrap_allocators(true);
    }
    dlerror(); // the program must not find an error that it did not cause
}
