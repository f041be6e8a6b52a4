#include "runtime/python/waits.h"

#include "base/str.h"

// The standard library builds its idle waits on the same locks that programs contend for.
static const struct {
    const char *file, *function;
} idle_places[] = {
    {"/threading.py", "wait"},
    {"/threading.py", "join"},
    {"/threading.py", "_wait_for_tstate_lock"},
    {"/threading.py", "_shutdown"},
    {"/concurrent/futures/thread.py", "_worker"},
    {"/multiprocessing/pool.py", "worker"},
    {"/multiprocessing/pool.py", "_handle_tasks"},
    {"/multiprocessing/synchronize.py", "wait"},
};

static bool is_function(const struct named_frame *frame, const char *file, const char *function) {
    struct str name = str_from(frame->function);
    size_t dot = str_find_last_char(name, '.');
    return frame->kind == FRAME_PYTHON && str_ends_with(str_from(frame->file), file) &&
           str_is(dot == STR_NOT_FOUND ? name : str_skip(name, dot + 1), function);
}

static bool is_in(const struct named_frame *frame, const char *module) {
    return frame->kind == FRAME_NATIVE && str_starts_with(str_basename(str_from(frame->module)), module);
}

static bool is_in_c_library(const struct named_frame *frame) {
    return is_in(frame, "libc.") || is_in(frame, "libc-") || is_in(frame, "libpthread") || is_in(frame, "ld-musl");
}

static enum wait_class classify_python_caller(const struct named_frame *frames, size_t count) {
    size_t caller = 1;
    while (caller < count && frames[caller].kind != FRAME_PYTHON)
        caller++;
    // A Semaphore waits on a Condition, and a multiprocessing queue's readers wait in turn for its lock.
    if (caller < count && is_function(&frames[caller], "/threading.py", "acquire"))
        return WAIT_LOCK;
    if (caller < count && is_function(&frames[caller], "/multiprocessing/queues.py", "get"))
        return WAIT_IDLE;
    for (size_t i = 0; i < ARRAY_SIZE(idle_places); i++) {
        if (is_function(frames, idle_places[i].file, idle_places[i].function))
            return WAIT_IDLE;
    }
    return WAIT_LOCK;
}

// On Linux the GIL is the interpreter's only use of a condition variable: its other locks are semaphores. So the
// GIL is known even in a stripped build.
enum wait_class python_classify_wait(const char *module, const struct named_frame *frames, size_t count) {
    bool is_on_pthread = false;
    size_t i = 0;
    for (; i < count && is_in_c_library(&frames[i]); i++)
        is_on_pthread |= str_contains(str_from(frames[i].function), "pthread_");
    if (i == count ||
        !(frames[i].kind == FRAME_PYTHON || is_in(&frames[i], module) || is_in(&frames[i], "_multiprocessing.")))
        return WAIT_UNKNOWN; // an extension's own wait
    if (is_on_pthread)
        return WAIT_LOCK;
    for (; i < count; i++) {
        struct str name = str_from(frames[i].function);
        if (frames[i].kind == FRAME_PYTHON)
            return classify_python_caller(frames + i, count - i);
        if (str_contains(name, "SimpleQueue_get") || is_in(&frames[i], "_queue."))
            return WAIT_IDLE;
    }
    return WAIT_UNKNOWN;
}
