// Time and bytes in file, pipe and socket calls. The stack is walked on return, when both are known.
#pragma once

#include "engine/bpf/kernel/targets.h"
#include "engine/bpf/kernel/thinning.h"
#include "engine/bpf/syscalls_x86_64.h"

// When calls are thinned, one that moves this much is still always kept.
#define CERTAIN_IO_BYTES (1 << 20)

SEC("raw_tp/sys_enter")
int on_syscall(struct bpf_raw_tracepoint_args *context) {
    if (!syscall_is_io((long)context->args[1]))
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct bpf_image *image = target_image(task, pid_of(task));
    struct thread *thread = image && !image->is_held ? find_or_add_thread(task) : 0;
    if (thread)
        thread->io_since_ns = bpf_ktime_get_ns();
    return 0;
}

SEC("raw_tp/sys_exit")
int on_syscall_return(struct bpf_raw_tracepoint_args *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    int32_t syscall = current_syscall(user_registers(task));
    struct thread *thread = syscall_is_io(syscall) ? find_thread(task) : 0;
    if (!thread || thread->io_since_ns == 0)
        return 0;
    uint64_t now = bpf_ktime_get_ns();
    uint64_t duration = now - thread->io_since_ns;
    int64_t result = (int64_t)context->args[1];
    uint64_t bytes = result > 0 && syscall_moves_bytes(syscall) ? (uint64_t)result : 0;
    thread->io_since_ns = 0;

    uint32_t scale = scale_for_duration(thinning_scale(STREAM_IO, now), STREAM_IO, now, duration);
    scale = scale_for_size(scale, bytes, CERTAIN_IO_BYTES);
    struct job *job = one_in(scale) ? begin_job(RECORD_IO, task, now) : 0;
    if (!job)
        return 0;
    job->record.head.weight = duration * scale;
    job->record.head.value = bytes * scale;
    job->record.since_ns = now - duration;
    start_walk(job, context, &tracepoint_walkers);
    return 0;
}
