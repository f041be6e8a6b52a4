// The programs that the kernel calls: the timer and the life of processes here, the rest in the included files.
#include "engine/bpf/kernel/targets.h"

#include "engine/bpf/kernel/io.h"
#include "engine/bpf/kernel/names.h"
#include "engine/bpf/kernel/probes.h"
#include "engine/bpf/kernel/waits.h"

#include <linux/bpf_perf_event.h>

// Timers that a thread may have at once differ in period by a few nanoseconds. It heeds the first that fires.
WALK_INLINE bool is_second_timer(struct task_struct *task, uint64_t period) {
    struct thread *thread = find_or_add_thread(task);
    if (!thread)
        return false;
    if (thread->timer_period / TIMER_ROUNDS != period / TIMER_ROUNDS)
        thread->timer_period = period;
    return thread->timer_period != period;
}

SEC("perf_event")
int on_timer(struct bpf_perf_event_data *context) {
    uint64_t now = bpf_ktime_get_ns();
    struct task_struct *task = bpf_get_current_task_btf();
    uint32_t pid = pid_of(task);
    struct bpf_image *image = target_image(task, pid);
    struct job *job = job_at(first_job_of_cpu());
    if (!image || !job || image->is_held)
        return 0;
    if (image->has_twin_timers && is_second_timer(task, context->sample_period))
        return 0;
    describe_task(&job->record.head, RECORD_CPU, task, pid, now);
    job->record.head.weight = context->sample_period;
    job->record.head.value = task->nvcsw + task->nivcsw;
    prepare_walk(job, task, image);
    if (!is_user_mode(&context->regs)) {
        add_kernel_stack(job, context);
        if (image->has_probes && job->record.head.syscall < 0 && is_past_breakpoint(&job->walk.registers))
            job->walk.registers.pc--;
    }
    start_walk(job, context, &timer_walkers);
    return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context) {
    struct task_struct *parent = bpf_get_current_task_btf();
    struct task_struct *child = (struct task_struct *)context->args[1];
    uint32_t pid = BPF_CORE_READ(child, tgid);
    if (pid == (uint32_t)parent->tgid)
        return 0;
    uint32_t parent_pid = pid_of(parent);
    struct bpf_image *image = target_image(parent, parent_pid);
    if (!image)
        return 0;
    if (settings.pid_namespace)
        pid = number_in_view((uint64_t)BPF_CORE_READ(child, thread_pid));
    bpf_map_update_elem(&images, &pid, image, BPF_ANY);

    struct bpf_record record;
    describe_task(&record, RECORD_FORK, parent, pid, bpf_ktime_get_ns());
    record.value = parent_pid;
    bpf_ringbuf_output(&ring, &record, sizeof record, BPF_RB_FORCE_WAKEUP);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(void *context) {
    (void)context;
    uint32_t pid = pid_of(bpf_get_current_task_btf());
    const struct bpf_image *image = bpf_map_lookup_elem(&images, &pid);
    if (!image)
        return 0;
    uint8_t has_twin_timers = image->has_twin_timers;
    clear_image(pid, BPF_EXIST);
    struct bpf_image *cleared = bpf_map_lookup_elem(&images, &pid);
    if (cleared)
        cleared->has_twin_timers = has_twin_timers;
    return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *context) {
    (void)context;
    struct task_struct *task = bpf_get_current_task_btf();
    uint64_t key = (uint64_t)task;
    if (find_thread(task))
        bpf_map_delete_elem(&threads, &key);
    const struct signal_struct *process = task->signal;
    uint32_t pid = pid_of(task);
    // Several threads may see that none is left, but only one can delete the image.
    if (process->live.counter != 0 || bpf_map_delete_elem(&images, &pid) != 0)
        return 0;

    struct bpf_record record;
    describe_task(&record, RECORD_EXIT, task, pid, bpf_ktime_get_ns());
    record.value = (uint32_t)(process->flags & SIGNAL_GROUP_EXIT ? process->group_exit_code : task->exit_code);
    record.weight = BPF_CORE_READ(process, oom_mm) != 0;
    bpf_ringbuf_output(&ring, &record, sizeof record, BPF_RB_FORCE_WAKEUP);
    return 0;
}
