#include "record/waits.h"

#include "target/vms.h"

// How far above the system call a lock or a condition may be named. Further up are the program's own functions.
enum {
    SEARCH_DEPTH = 12
};

// Parts of names in glibc, musl, libstdc++, Rust's std, parking_lot and Abseil.
static const struct {
    const char *part;
    enum wait_class class;
} markers[] = {
    {"lll_lock_wait", WAIT_LOCK},
    {"pthread_mutex_", WAIT_LOCK},
    {"pthread_rwlock_", WAIT_LOCK},
    {"mtx_lock", WAIT_LOCK},
    {"Mutex::lock", WAIT_LOCK},
    {"Mutex::Lock", WAIT_LOCK},
    {"mutex::lock", WAIT_LOCK},
    {"RwLock::", WAIT_LOCK},
    {"lock_contended", WAIT_LOCK},
    {"__cxa_guard_acquire", WAIT_LOCK},
    {"pthread_cond_", WAIT_IDLE},
    {"pthread_barrier_", WAIT_IDLE},
    {"pthread_join", WAIT_IDLE},
    {"pthread_clockjoin", WAIT_IDLE},
    {"pthread_timedjoin", WAIT_IDLE},
    {"sem_wait", WAIT_IDLE},
    {"sem_timedwait", WAIT_IDLE},
    {"sem_clockwait", WAIT_IDLE},
    {"Condvar::wait", WAIT_IDLE},
    {"CondVar::Wait", WAIT_IDLE},
    {"condition_variable", WAIT_IDLE},
    {"_M_futex_wait_until", WAIT_IDLE},
    {"::park", WAIT_IDLE},
    {"gomp_", WAIT_IDLE},
};

// A condition takes its mutex again on waking, so the marker nearest to the leaf decides.
static enum wait_class classify_by_name(const struct named_frame *frames, size_t count) {
    for (size_t depth = 0; depth < MIN(count, SEARCH_DEPTH); depth++) {
        for (size_t i = 0; i < ARRAY_SIZE(markers); i++) {
            if (strstr(frames[depth].function, markers[i].part))
                return markers[i].class;
        }
    }
    return WAIT_UNKNOWN;
}

enum wait_class wait_classify(const struct profile *profile, struct target *target, stack_id stack) {
    AUTO_VECTOR VECTOR(struct named_frame) frames = {0};
    for (; stack != ROOT_STACK; stack = profile->stacks.items[stack].parent) {
        const struct frame *frame = profile_leaf(profile, stack);
        if (frame->kind == FRAME_KERNEL || frame->role == ROLE_ROOT)
            continue;
        vector_push(&frames, (struct named_frame){.function = profile_text(profile, frame->name),
                                                  .file = profile_text(profile, frame->file),
                                                  .module = profile_text(profile, frame->module),
                                                  .line = frame->line,
                                                  .kind = frame->kind,
                                                  .role = frame->role,
                                                  .tier = frame->tier,
                                                  .inlined = frame->flags & FRAME_INLINED});
    }
    enum wait_class class = WAIT_UNKNOWN;
    FOR_EACH_VM(i, target) {
        if (class == WAIT_UNKNOWN && runtimes[i]->classify_wait)
            class = runtimes[i]->classify_wait(&target->vms[i].vm, frames.items, frames.count);
    }
    if (class == WAIT_UNKNOWN)
        class = classify_by_name(frames.items, frames.count);
    // A bare futex is nearly always a pool's parking spot, and its endless waits would drown real contention.
    return class == WAIT_UNKNOWN ? WAIT_IDLE : class;
}
