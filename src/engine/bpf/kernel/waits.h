// Time off the CPU. A thread's stack is walked as it leaves the CPU, and its return is reported in a small record.
//
// When switches are thinned, a rare long wait would be either missed or multiplied. Linux 6.16 has a tracepoint
// where a thread resumes with its stack unchanged, so there the choice is put off until the length is known. The
// engine also sweeps over the threads now and then: a long wait that a sweep meets is counted exactly, whatever its
// coin was. A sweep also finds the threads that were asleep before the recording began.
#pragma once

#include "engine/bpf/kernel/targets.h"
#include "engine/bpf/kernel/thinning.h"
#include "engine/bpf/syscalls_x86_64.h"

#define WAIT_REPORTED 1ULL
#define LONG_WAIT_NS 5000000

WALK_INLINE bool is_wanted_wait(int32_t syscall, uint64_t state) {
    return settings.wants_waits || (settings.wants_locks && state != 0 && syscall_is_futex(syscall));
}

WALK_INLINE bool has_resume_hook(void) {
    const struct bpf_status *engine = status_totals();
    return engine && engine->has_resume_hook;
}

// Returns when the wait began if it has not been reported, and otherwise 0.
WALK_INLINE uint64_t end_wait(struct thread *thread) {
    uint64_t wait = __sync_lock_test_and_set(&thread->wait, 0);
    if (!(wait & WAIT_REPORTED))
        return wait;
    struct bpf_record record = {
        .type = RECORD_WAIT_END,
        .pid = thread->pid,
        .tid = thread->tid,
        .time_ns = bpf_ktime_get_ns(),
        .value = thread->woken_ns,
    };
    bpf_ringbuf_output(&ring, &record, sizeof record, BPF_RB_NO_WAKEUP);
    return 0;
}

SEC("raw_tp/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args *context) {
    struct thread *thread = find_thread((const void *)context->args[0]);
    if (thread && thread->wait != 0 && thread->woken_ns == 0)
        thread->woken_ns = bpf_ktime_get_ns();
    return 0;
}

// Its arguments are (preempted, previous, next, previous's state), and the previous task is still the current one.
SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context) {
    bool chooses_later = has_resume_hook();
    struct thread *next = chooses_later ? 0 : find_thread((const void *)context->args[2]);
    if (next)
        end_wait(next);

    struct task_struct *task = bpf_get_current_task_btf();
    uint64_t state = (uint8_t)context->args[0] ? 0 : (uint32_t)context->args[3];
    if (!has_user_stack(task) || !is_wanted_wait(current_syscall(user_registers(task)), state))
        return 0;
    uint32_t pid = pid_of(task);
    struct bpf_image *image = target_image(task, pid);
    struct thread *thread = image && !image->is_held ? find_or_add_thread(task) : 0;
    if (!thread)
        return 0;

    uint64_t now = bpf_ktime_get_ns() & ~WAIT_REPORTED;
    uint32_t scale = thinning_scale(STREAM_WAITS, now);
    struct job *job = scale == 1 || (!chooses_later && one_in(scale)) ? claim_job() : 0;
    thread->woken_ns = state == 0 ? now : 0;
    thread->scale = scale;
    thread->state = (uint32_t)state;
    thread->wait = now | (job ? WAIT_REPORTED : 0);
    if (!job)
        return 0;
    describe_task(&job->record.head, RECORD_WAIT_BEGIN, task, pid, now);
    job->record.head.weight = scale;
    job->record.head.value = state;
    thread->pid = pid;
    thread->tid = job->record.head.tid;
    thread->revision = image->revision;
    prepare_walk(job, task, image);
    add_kernel_stack(job, context);
    start_walk(job, context, &tracepoint_walkers);
    return 0;
}

SEC("raw_tp/sched_exit_tp")
int on_resume(void *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = find_thread(task);
    uint64_t since = thread ? end_wait(thread) : 0;
    if (since == 0)
        return 0;
    uint64_t now = bpf_ktime_get_ns();
    uint32_t scale = scale_for_duration(thread->scale, STREAM_WAITS, now, now - since);
    struct job *job = one_in(scale) ? begin_job(RECORD_WAIT, task, now) : 0;
    if (!job)
        return 0;
    job->record.head.weight = scale;
    job->record.head.value = thread->state;
    job->record.since_ns = since;
    job->record.woken_ns = thread->woken_ns;
    add_kernel_stack(job, context);
    start_walk(job, context, &tracepoint_walkers);
    return 0;
}

WALK_INLINE void describe_sleeper(struct bpf_sleeper_record *record, struct task_struct *task, uint32_t pid,
                                  uint64_t now) {
    describe_task(&record->head, RECORD_SLEEPER, task, pid, now);
    record->head.value = task->__state;
    record->io_since_ns = 0;
    record->inner_tid = inner_tid_of(task);
    record->is_walked = false;
    copy_registers(task, &record->registers);
    long size = bpf_get_task_stack(task, record->kernel, sizeof record->kernel, 0);
    record->kernel_count = size > 0 ? (uint16_t)((uint64_t)size / 8) : 0;
}

// Reports a wait unless it is counted exactly already, with a stack that the process's runtime had a part in.
WALK_INLINE void claim_wait(struct task_struct *task, struct thread *thread, uint32_t pid, uint32_t revision) {
    uint64_t now = bpf_ktime_get_ns() & ~WAIT_REPORTED;
    uint64_t wait = thread->wait;
    bool is_walked = wait & WAIT_REPORTED && thread->revision == revision;
    if (wait != 0 && (thread->woken_ns != 0 || (thread->scale > 1 ? now - wait < LONG_WAIT_NS : is_walked)))
        return;
    // The record takes its place in the ring first, so that it precedes the end of the wait.
    struct bpf_sleeper_record *record = bpf_ringbuf_reserve(&ring, sizeof *record, 0);
    if (!record)
        return;
    describe_sleeper(record, task, pid, now);
    uint64_t since = wait != 0 ? wait & ~WAIT_REPORTED : now;
    record->head.weight = since;
    record->is_walked = is_walked;
    thread->pid = pid;
    thread->tid = record->head.tid;
    if (wait == 0)
        thread->woken_ns = 0;
    if (task->__state == 0 || __sync_val_compare_and_swap(&thread->wait, wait, since | WAIT_REPORTED) != wait) {
        bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
        return;
    }
    thread->scale = 1;
    thread->revision = revision;
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

// An I/O call is reported when it returns, which leaves those that span the start or the end of the recording.
WALK_INLINE void claim_io(struct task_struct *task, struct thread *thread, uint32_t pid) {
    const struct bpf_status *request = status_totals();
    uint64_t now = bpf_ktime_get_ns();
    if (thread->io_since_ns == 0)
        thread->io_since_ns = now;
    struct bpf_sleeper_record *record =
        request && request->is_last_sweep ? bpf_ringbuf_reserve(&ring, sizeof *record, 0) : 0;
    if (!record)
        return;
    describe_sleeper(record, task, pid, now);
    record->io_since_ns = thread->io_since_ns;
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

// Run once, by the engine.
SEC("syscall")
int find_scheduler(void *context) {
    (void)context;
    char start[] = "__sched_text_start";
    char end[] = "__sched_text_end";
    struct bpf_status *engine = status_totals();
    if (engine) {
        bpf_kallsyms_lookup_name(start, sizeof start, 0, (__u64 *)&engine->scheduler_start);
        bpf_kallsyms_lookup_name(end, sizeof end, 0, (__u64 *)&engine->scheduler_end);
    }
    return 0;
}

// The start of the kernel's `struct bpf_iter__task`.
struct task_iterator {
    void *meta;
    struct task_struct *task;
};

SEC("iter/task")
int on_sweep(struct task_iterator *context) {
    struct task_struct *task = context->task;
    if (!task || task->__state == 0 || task->on_cpu || !has_user_stack(task))
        return 0;
    uint32_t pid = pid_of(task);
    const struct bpf_image *image = bpf_map_lookup_elem(&images, &pid);
    struct thread *thread = image && !image->is_held ? find_or_add_thread(task) : 0;
    if (!thread)
        return 0;
    int32_t syscall = current_syscall(user_registers(task));
    if (is_wanted_wait(syscall, task->__state))
        claim_wait(task, thread, pid, image->revision);
    if (settings.wants_io && syscall_is_io(syscall))
        claim_io(task, thread, pid);
    return 0;
}
