#include "engine/bpf/waits.h"

#include "base/units.h"
#include "base/vector.h"
#include "engine/bpf/syscalls_x86_64.h"

#include <string.h>

#define SHORTEST_PIECE_NS (50 * (uint64_t)MILLISECOND)
#define LONGEST_PIECE_NS ((uint64_t)SECOND)

struct wait {
    struct raw_sample sample; // its frames lie after this struct
    char name[THREAD_NAME_SIZE];
    uint64_t since_ns;
    uint64_t delivered_ns; // up to when
    uint64_t walked_ns;    // if it was walked in user space, which is right only if the thread slept until then
    uint64_t scale;
};

enum wait_reason wait_reason_of(int32_t syscall, uint64_t state) {
    const uint64_t uninterruptible = 2; // TASK_UNINTERRUPTIBLE
    const uint64_t stopped = 4 | 8;     // __TASK_STOPPED, __TASK_TRACED
    if (state == 0)
        return WAITING_RUN_QUEUE;
    if (state & stopped)
        return WAITING_OTHER;
    if (syscall_is_io(syscall))
        return WAITING_IO;
    if (syscall_awaits_child(syscall))
        return WAITING_CHILD;
    if (state & uninterruptible)
        return WAITING_DISK;
    if (syscall_is_futex(syscall))
        return WAITING_FUTEX;
    if (syscall_is_sleep(syscall))
        return WAITING_SLEEP;
    return syscall_is_poll(syscall) ? WAITING_POLL : WAITING_OTHER;
}

static void *append(char **end, const void *bytes, size_t size) {
    void *copy = *end;
    if (size > 0)
        memcpy(copy, bytes, size);
    *end += size;
    return copy;
}

static struct wait *store_wait(struct waits *waits, const struct bpf_record *record, const struct raw_sample *stack) {
    size_t kernel_size = stack->kernel_count * sizeof *stack->kernel;
    size_t frames_size = stack->frame_count * sizeof *stack->frames;
    struct wait *wait = xmalloc(sizeof *wait + kernel_size + frames_size);
    char *end = (char *)(wait + 1);
    *wait = (struct wait){.sample = *stack, .scale = 1};
    memcpy(wait->name, record->name, sizeof wait->name);
    wait->sample.thread_name = wait->name;
    wait->sample.waiting = wait_reason_of(record->syscall, record->value);
    wait->sample.kernel = append(&end, stack->kernel, kernel_size);
    wait->sample.frames = append(&end, stack->frames, frames_size);
    free(map_get_pointer(&waits->by_tid, record->tid));
    map_put_pointer(&waits->by_tid, record->tid, wait);
    return wait;
}

// How many ticks of the `wall` clock fall within a span, at a random phase.
static uint64_t count_ticks(struct waits *waits, uint64_t span_ns) {
    waits->random = waits->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (span_ns + (waits->random >> 24) % waits->period_ns) / waits->period_ns;
}

static void deliver(struct waits *waits, struct wait *wait, enum wait_reason reason, uint64_t until_ns) {
    if (until_ns <= wait->delivered_ns)
        return;
    struct raw_sample sample = wait->sample;
    sample.waiting = reason;
    sample.time_ns = wait->delivered_ns;
    sample.weight = (until_ns - wait->delivered_ns) * wait->scale;
    wait->delivered_ns = until_ns;
    sample.kind = KIND_OFFCPU;
    if (kinds_have(waits->kinds, KIND_OFFCPU))
        waits->sink.sample(waits->sink.context, &sample);
    sample.kind = KIND_LOCK;
    if (kinds_have(waits->kinds, KIND_LOCK) && reason == WAITING_FUTEX)
        waits->sink.sample(waits->sink.context, &sample);
    sample.kind = KIND_WALL;
    sample.count = kinds_have(waits->kinds, KIND_WALL) ? count_ticks(waits, sample.weight) : 0;
    sample.weight = sample.count * waits->period_ns;
    if (sample.count > 0)
        waits->sink.sample(waits->sink.context, &sample);
}

void waits_begin(struct waits *waits, const struct bpf_record *record, const struct raw_sample *stack) {
    struct wait *wait = store_wait(waits, record, stack);
    wait->since_ns = wait->delivered_ns = record->time_ns;
    wait->scale = record->weight;
    if (wait->scale > 1)
        waits->thinned_ns = record->time_ns;
}

void waits_claim(struct waits *waits, const struct bpf_record *record, const struct raw_sample *stack,
                 uint64_t walked_ns) {
    uint64_t since_ns = record->weight;
    struct wait *old = map_get_pointer(&waits->by_tid, record->tid);
    if (old && old->since_ns != since_ns)
        old = NULL;
    if (old)
        old->scale = 1;
    if (!stack)
        return;
    uint64_t delivered_ns = old ? old->delivered_ns : since_ns;
    struct wait *wait = store_wait(waits, record, stack);
    wait->since_ns = since_ns;
    wait->delivered_ns = delivered_ns;
    wait->walked_ns = walked_ns;
}

// `woken_ns` is 0 if the thread was not seen to be woken.
static void deliver_rest(struct waits *waits, struct wait *wait, uint64_t woken_ns, uint64_t time_ns) {
    deliver(waits, wait, wait->sample.waiting, woken_ns != 0 ? MIN(woken_ns, time_ns) : time_ns);
    deliver(waits, wait, WAITING_RUN_QUEUE, time_ns);
}

static void end_wait(struct waits *waits, struct wait *wait, uint64_t woken_ns, uint64_t time_ns) {
    map_remove(&waits->by_tid, (uint64_t)wait->sample.tid);
    deliver_rest(waits, wait, woken_ns, time_ns);
    free(wait);
}

void waits_add_whole(struct waits *waits, const struct bpf_stack_record *record, const struct raw_sample *stack) {
    struct wait wait = {.sample = *stack, .delivered_ns = record->since_ns, .scale = record->head.weight};
    wait.sample.waiting = wait_reason_of(record->head.syscall, record->head.value);
    waits->thinned_ns = record->head.time_ns;
    deliver_rest(waits, &wait, record->woken_ns, record->head.time_ns);
}

void waits_end(struct waits *waits, const struct bpf_record *record) {
    struct wait *wait = map_get_pointer(&waits->by_tid, record->tid);
    if (!wait)
        return;
    if (record->time_ns < wait->walked_ns) {
        wait->sample.frame_count = 0;
        wait->sample.end = WALK_END_UNREADABLE;
    }
    end_wait(waits, wait, record->value, record->time_ns);
}

// The sink may make the engine forget a process, so the table is never iterated around a call to it.
static void list_threads(const struct waits *waits, pid_t pid, u64_vector *tids) {
    MAP_FOR_EACH(entry, &waits->by_tid) {
        const struct wait *wait = entry->pointer;
        if (pid == 0 || wait->sample.pid == pid)
            vector_push(tids, entry->key);
    }
}

void waits_advance(struct waits *waits, uint64_t time_ns) {
    if (time_ns < waits->next_round_ns)
        return;
    waits->next_round_ns = time_ns + SHORTEST_PIECE_NS;
    AUTO_VECTOR u64_vector tids = {0};
    list_threads(waits, 0, &tids);
    VECTOR_FOR_EACH(tid, &tids) {
        struct wait *wait = map_get_pointer(&waits->by_tid, *tid);
        // A sweep may yet claim a wait that stands for others.
        if (!wait || wait->scale != 1 || wait->walked_ns > time_ns)
            continue;
        // Pieces grow with the wait, so that idle threads cost little.
        uint64_t piece_ns = MIN(MAX((wait->delivered_ns - wait->since_ns) / 2, SHORTEST_PIECE_NS), LONGEST_PIECE_NS);
        if (time_ns >= wait->delivered_ns + piece_ns)
            deliver(waits, wait, wait->sample.waiting, time_ns);
    }
}

void waits_finish(struct waits *waits, pid_t pid, uint64_t time_ns) {
    AUTO_VECTOR u64_vector tids = {0};
    list_threads(waits, pid, &tids);
    VECTOR_FOR_EACH(tid, &tids) {
        struct wait *wait = map_get_pointer(&waits->by_tid, *tid);
        if (wait)
            end_wait(waits, wait, 0, time_ns);
    }
}

void waits_forget(struct waits *waits, pid_t pid) {
    waits_finish(waits, pid, 0);
}

void waits_free(struct waits *waits) {
    waits_forget(waits, 0);
    map_free(&waits->by_tid);
}
