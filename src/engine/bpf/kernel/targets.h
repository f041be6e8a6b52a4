// Which tasks the hooks look at, and how they describe one to the walker.
#pragma once

#include "engine/bpf/kernel/job.h"
#include "engine/bpf/kernel/types_x86_64.h"

#include <bpf/bpf_core_read.h>

const volatile struct bpf_settings settings;

// By pid.
MAP(images, HASH, BPF_F_NO_PREALLOC, 32768, uint32_t, struct bpf_image);

// Always zero, and too large for the stack.
MAP(blank_image, ARRAY, 0, 1, uint32_t, struct bpf_image);

MAP(cgroup, CGROUP_ARRAY, 0, 1, uint32_t, uint32_t);

struct thread {
    uint64_t wait; // when it left the CPU, with WAIT_REPORTED in the lowest bit; 0 while it runs
    uint64_t woken_ns;
    uint64_t io_since_ns;
    uint64_t timer_period;
    uint32_t pid;
    uint32_t tid;
    uint32_t revision; // of the image that its wait was walked with
    uint32_t scale;    // one in this many waits was being kept when this one began
    uint32_t state;    // the kernel's, then
};

// By the address of the task.
MAP(threads, HASH, BPF_F_NO_PREALLOC, 65536, uint64_t, struct thread);

// Each holds a walker for every enum walk_runtime that is loaded.
MAP(timer_walkers, PROG_ARRAY, 0, WALK_RUNTIME_COUNT, uint32_t, uint32_t);
MAP(tracepoint_walkers, PROG_ARRAY, 0, WALK_RUNTIME_COUNT, uint32_t, uint32_t);
MAP(probe_walkers, PROG_ARRAY, 0, WALK_RUNTIME_COUNT, uint32_t, uint32_t);

// A `struct pid` holds a number for each namespace from the machine's first down to its own.
struct pid_entry {
    int number;
    const struct pid_namespace *space;
};

WALK_INLINE struct pid_entry pid_at_level(const struct pid *pid, uint64_t level) {
    struct pid_entry entry = {0};
    bpf_probe_read_kernel(&entry, sizeof entry, (const struct pid_entry *)&pid->numbers + level);
    return entry;
}

// The number that a `struct pid` has in wick's namespace, or 0 if it is not in view.
WALK_FUNCTION int number_in_view(uint64_t address) {
    const uint32_t deepest_level = 32;
    const struct pid *pid = (const struct pid *)address;
    uint32_t levels = BPF_CORE_READ(pid, level);
    for (uint32_t level = 1; level <= deepest_level && level <= levels; level++) {
        struct pid_entry entry = pid_at_level(pid, level);
        const struct pid_namespace *space = entry.space;
        if (BPF_CORE_READ(space, ns.inum) == settings.pid_namespace)
            return entry.number;
    }
    return 0;
}

WALK_INLINE uint32_t pid_of(struct task_struct *task) {
    return settings.pid_namespace ? number_in_view((uint64_t)BPF_CORE_READ(task, group_leader, thread_pid))
                                  : task->tgid;
}

WALK_INLINE uint32_t tid_of(struct task_struct *task) {
    return settings.pid_namespace ? number_in_view((uint64_t)BPF_CORE_READ(task, thread_pid)) : task->pid;
}

WALK_INLINE uint32_t inner_tid_of(struct task_struct *task) {
    uint32_t level = task->thread_pid->level;
    if (level == 0)
        return task->pid;
    return pid_at_level(BPF_CORE_READ(task, thread_pid), level).number;
}

WALK_INLINE bool has_user_stack(struct task_struct *task) {
    return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER));
}

WALK_INLINE void clear_image(uint32_t pid, uint64_t flags) {
    uint32_t zero = 0;
    const struct bpf_image *blank = bpf_map_lookup_elem(&blank_image, &zero);
    if (blank)
        bpf_map_update_elem(&images, &pid, blank, flags);
}

// The image of the current task's process, or NULL if that is no target.
WALK_INLINE struct bpf_image *target_image(struct task_struct *task, uint32_t pid) {
    if (pid == 0 || pid == settings.own_pid)
        return 0;
    if (settings.checks_cgroup && bpf_current_task_under_cgroup(&cgroup, 0) != 1)
        return 0;
    struct bpf_image *image = bpf_map_lookup_elem(&images, &pid);
    if (image || !settings.adopts || task->flags & PF_EXITING)
        return image;
    clear_image(pid, BPF_NOEXIST);
    return bpf_map_lookup_elem(&images, &pid);
}

WALK_INLINE struct thread *find_thread(const void *task) {
    uint64_t key = (uint64_t)task;
    return bpf_map_lookup_elem(&threads, &key);
}

WALK_INLINE struct thread *find_or_add_thread(struct task_struct *task) {
    struct thread *thread = find_thread(task);
    if (thread || task->flags & PF_EXITING)
        return thread;
    uint64_t key = (uint64_t)task;
    struct thread blank = {0};
    bpf_map_update_elem(&threads, &key, &blank, BPF_NOEXIST);
    return find_thread(task);
}

WALK_INLINE void describe_task(struct bpf_record *record, enum bpf_record_type type, struct task_struct *task,
                               uint32_t pid, uint64_t now) {
    record->type = type;
    record->syscall = current_syscall(user_registers(task));
    record->pid = pid;
    record->tid = tid_of(task);
    record->time_ns = now;
    record->weight = 0;
    record->value = 0;
    ((uint64_t *)record->name)[0] = ((const uint64_t *)task->comm)[0];
    ((uint64_t *)record->name)[1] = ((const uint64_t *)task->comm)[1];
}

// The kernel runs a probed instruction in a slot elsewhere. This puts the pc back where the instruction belongs.
WALK_INLINE void see_through_probe(struct task_struct *task, uint64_t *pc) {
    const uint64_t slot_size = 128;
    struct uprobe_task *probing = task->utask;
    if (probing && probing->active_uprobe && *pc - probing->xol_vaddr < slot_size)
        *pc += probing->vaddr - probing->xol_vaddr;
}

// Describes the current task's user stack to the walker.
WALK_INLINE void prepare_walk(struct job *job, struct task_struct *task, struct bpf_image *image) {
    job->record.mappings = image->mappings;
    job->record.prefix_size = 0;
    job->mapping_nodes = image->mapping_nodes;
    job->has_user_stack = has_user_stack(task);
    if (image->stack_top == 0)
        image->stack_top = task->mm->start_stack;
    job->stack_top = image->stack_top;
    job->is_starting = image->is_starting;
    if (image->revision != 0)
        job->walk.tid = inner_tid_of(task);
    if (job->revision != image->revision) {
        job->revision = image->revision;
        bpf_probe_read_kernel(&job->walk.process, sizeof job->walk.process, &image->process);
    }
    copy_registers(task, &job->walk.registers);
    if (image->has_probes)
        see_through_probe(task, &job->walk.registers.pc);
}

WALK_INLINE void add_kernel_stack(struct job *job, void *context) {
    long size = bpf_get_stack(context, job->prefix.kernel, sizeof job->prefix.kernel, 0);
    job->record.prefix_size = size > 0 ? (uint16_t)size : 0;
}

// Takes one of this CPU's jobs, for a program that is not its timer.
WALK_INLINE struct job *claim_job(void) {
    uint64_t tag = job_tag();
    uint32_t first = first_job_of_cpu();
    for (uint32_t i = JOBS_PER_CPU - 1; i > 0; i--) {
        struct job *job = job_at(first + i);
        if (job && __sync_val_compare_and_swap(&job->owner, 0, tag) == 0)
            return job;
    }
    count_lost();
    return 0;
}

// Takes a job and describes the current task in it. NULL if the task is no target, or no job is free.
WALK_INLINE struct job *begin_job(enum bpf_record_type type, struct task_struct *task, uint64_t now) {
    uint32_t pid = pid_of(task);
    struct bpf_image *image = target_image(task, pid);
    struct job *job = image ? claim_job() : 0;
    if (job) {
        describe_task(&job->record.head, type, task, pid, now);
        prepare_walk(job, task, image);
    }
    return job;
}

// Hands the job over. It returns only if that fails.
WALK_INLINE void start_walk(struct job *job, void *context, void *walkers) {
    bpf_tail_call(context, walkers, job->has_user_stack ? job->walk.process.runtime : WALK_RUNTIME_NONE);
    job->owner = 0;
    count_lost();
}
