// Takes one thread's stack and turns it into samples of the kinds that were asked for.
//
// A sample weighs all the thread's time of that kind since its last one, so ticks that are late or missed cost
// detail but do not change the totals.
#include "base/units.h"
#include "engine/ptrace/registers.h"
#include "engine/ptrace/state.h"
#include "engine/ptrace/syscall_repair.h"
#include "engine/ptrace/thread_stop.h"
#include "engine/ptrace/waits.h"

#include <errno.h>

enum {
    MAX_WAKINGS = 8,
    MAX_PREEMPTIONS = 4,
    RED_ZONE = 128,
};

// `is_behind` tells whether mappings have been reported that the view does not have yet.
static struct code_view *hold_view(struct ptrace_engine *engine, struct followed_process *process, bool *is_behind) {
    pthread_mutex_lock(&engine->lock);
    struct code_view *view = code_view_hold(process->view);
    *is_behind = !view || process->pending_mappings > 0;
    pthread_mutex_unlock(&engine->lock);
    return view;
}

static void release_view(struct code_view **view) {
    code_view_release(*view);
}

static pid_t inner_tid(struct followed_thread *thread, const struct code_view *view) {
    if (!view || !view->has_own_ids)
        return thread->files.tid;
    if (thread->inner_tid == 0)
        thread->inner_tid = task_inner_id(thread->files.tid);
    return thread->inner_tid;
}

static bool is_in_view(const struct code_view *view, const struct maps_line *line) {
    const struct code_range *first = code_view_find(view, line->start);
    const struct code_range *last = code_view_find(view, line->end - 1);
    return first && last && first->inode == line->inode && last->inode == line->inode &&
           (first->is_jit || (first->start == line->start && first->end == line->end));
}

// Returns whether the walk just made went by outdated mappings. The thread still stands where it was, so what is
// reported here, ahead of its sample, is right for that sample however late the recorder gets to it.
static bool report_new_mappings(struct ptrace_engine *engine, struct followed_process *process,
                                const struct live_walk *walk, bool is_behind) {
    if (!is_behind && walk->end != WALK_END_UNKNOWN_CODE &&
        code_view_still_holds(walk->view, walk->tid, walk->frames, walk->frame_count))
        return false;
    AUTO_BUFFER struct buffer text = {0};
    procfs_read(walk->tid, "maps", &text);
    bool is_outdated = false;
    for (struct str rest = buffer_str(&text); rest.length > 0;) {
        struct maps_line line;
        if (!procfs_parse_maps_line(str_take_until(&rest, '\n'), &line) || !line.executable || line.start > INT64_MAX)
            continue;
        bool is_known = is_in_view(walk->view, &line);
        is_outdated |= !is_known;
        if (is_known && !is_behind)
            continue;
        AUTO_FREE char *path = str_copy(line.path);
        process->pending_mappings++;
        outbox_post_event(&engine->outbox, &(struct process_event){.change = PROCESS_MAPPED,
                                                                   .pid = process->pid,
                                                                   .mapping = {line.start, line.end, line.file_offset,
                                                                               line.device, line.inode, path}});
    }
    return is_outdated;
}

static uint64_t take_since(uint64_t *counted, uint64_t now) {
    uint64_t amount = now > *counted ? now - *counted : 0;
    *counted = now;
    return amount;
}

static void post(struct ptrace_engine *engine, struct raw_sample *sample, enum sample_kind kind, uint64_t weight) {
    sample->kind = kind;
    sample->weight = weight;
    if (weight > 0 && kinds_have(engine->options.kinds, kind))
        outbox_post_sample(&engine->outbox, sample);
}

static struct raw_sample new_sample(const struct followed_thread *thread) {
    return (struct raw_sample){.pid = thread->files.pid, .tid = thread->files.tid, .thread_name = thread->status.name};
}

static void post_sleep(struct ptrace_engine *engine, struct followed_thread *thread) {
    struct raw_sample sample = new_sample(thread);
    sample.waiting = thread->sleep_reason;
    sample.frames = thread->sleep_frames.items;
    sample.frame_count = thread->sleep_frames.count;
    sample.end = thread->sleep_end;
    uint64_t elapsed = take_since(&thread->counted_wall_ns, (uint64_t)clock_ns(CLOCK_MONOTONIC));
    post(engine, &sample, KIND_WALL, elapsed);
    post(engine, &sample, KIND_OFFCPU, elapsed);
    if (sample.waiting == WAITING_FUTEX)
        post(engine, &sample, KIND_LOCK, elapsed);
    if (sample.waiting == WAITING_IO)
        post(engine, &sample, KIND_IO, elapsed);
}

static bool walk_sleeper(struct ptrace_engine *engine, struct followed_thread *thread, struct live_walk *walk) {
    bool is_behind;
    CLEANUP(release_view) struct code_view *view = hold_view(engine, thread->process, &is_behind);
    struct task_blockage blockage;
    if (is_behind || !task_read_blockage(&thread->files, &blockage))
        return false;
    syscall_find_caller(thread->files.tid, &blockage.pc, &blockage.sp);
    live_walk_begin(walk, thread->files.tid, view, blockage.sp);
    struct walk_registers registers = registers_of_sleeper(walk, &blockage, thread->thread_pointer);
    thread->thread_pointer = registers.thread_pointer;
    live_walk_run(walk, &registers, inner_tid(thread, view));

    struct task_schedule after;
    if (!task_read_schedule(&thread->files, &after) || after.turns != thread->schedule.turns)
        return false; // it woke meanwhile, so what was read may be torn
    if (report_new_mappings(engine, thread->process, walk, false) && thread->put_off++ == 0)
        return false;
    thread->put_off = 0;
    thread->sleep_reason = wait_reason_of_syscall(blockage.syscall);
    if (thread->sleep_reason == WAITING_OTHER && thread->status.state == 'D')
        thread->sleep_reason = WAITING_DISK;
    thread->sleep_end = walk->end;
    thread->sleep_turns = after.turns;
    thread->sleep_view = view->serial;
    vector_resize(&thread->sleep_frames, walk->frame_count);
    for (size_t i = 0; i < walk->frame_count; i++)
        thread->sleep_frames.items[i] = walk->frames[i];
    return true;
}

static void warn_of_refusal(struct ptrace_engine *engine, const struct followed_thread *thread) {
    // A thread that is ending refuses too.
    struct task_status status;
    if (!task_read_status(&thread->files, &status) || status.state == 'Z' || status.state == 'X')
        return;
    pid_t tracer = task_tracer(thread->files.tid);
    bool is_own = tracer != 0 && task_is_own_thread(tracer);
    if (is_own || (tracer == 0 && task_may_inspect(thread->files.tid)) ||
        atomic_exchange(&thread->process->has_warned, true))
        return;
    if (tracer != 0)
        outbox_post_warning(&engine->outbox, "%s (pid %d) cannot be sampled while process %d traces it", status.name,
                            thread->files.pid, tracer);
    else
        outbox_post_warning(
            &engine->outbox,
            "%s (pid %d) cannot be sampled: it is another user's, set-user-ID or not dumpable; run wick as root",
            status.name, thread->files.pid);
}

void capture_sleeping(struct ptrace_engine *engine, struct followed_thread *thread, struct live_walk *walk) {
    if (thread->sleep_turns != thread->schedule.turns || thread->sleep_view != thread->process->view_serial)
        thread->has_sleep_stack = false;
    if (!thread->has_sleep_stack)
        thread->has_sleep_stack = walk_sleeper(engine, thread, walk);
    if (thread->has_sleep_stack)
        post_sleep(engine, thread);
}

// What one stop found.
struct capture {
    struct stopped_thread stopped;
    struct task_schedule schedule;
    struct walk_remainder remainder; // its stack is in the walk's pages
    bool is_usable;
};

// Everything that must happen while the thread stands still.
static void examine(struct ptrace_engine *engine, struct followed_thread *thread, struct live_walk *walk,
                    struct capture *capture) {
    capture->is_usable = capture->stopped.tid == thread->files.tid && !capture->stopped.is_leaving &&
                         task_read_schedule(&thread->files, &capture->schedule);
    if (!capture->is_usable)
        return;
    bool is_behind;
    CLEANUP(release_view) struct code_view *view = hold_view(engine, thread->process, &is_behind);
    struct walk_registers registers = registers_of_stopped(&capture->stopped.registers);
    uint64_t sp = registers.general[WALK_RSP];
    thread->thread_pointer = registers.thread_pointer;
    live_walk_begin(walk, thread->files.tid, view, sp);
    live_walk_run(walk, &registers, inner_tid(thread, view));
    if (!report_new_mappings(engine, thread->process, walk, is_behind))
        return;
    // The next tick mostly knows the new mappings, and a walk made then has its managed frames too.
    capture->is_usable = thread->put_off++ > 0;
    if (capture->is_usable) {
        capture->remainder =
            (struct walk_remainder){.registers = registers, .stack_address = sp - RED_ZONE, .stack = walk->pages};
        capture->remainder.stack_size =
            task_read_some_memory(walk->tid, sp - RED_ZONE, walk->pages, sizeof walk->pages);
    }
}

// A thread that had to wait for a CPU is found where it was woken, or where the scheduler likes to switch, which is
// not where it spent its time. Returns how many such samples in a row may leave their weight to a later one.
static unsigned unfair_sample_limit(const struct followed_thread *thread, const struct capture *capture) {
    if (capture->schedule.turns == thread->schedule.turns)
        return 0;
    if (capture->stopped.was_waiting)
        return MAX_WAKINGS;
    return syscall_invites_preemption(capture->stopped.syscall) ? MAX_PREEMPTIONS : 0;
}

static void post_run(struct ptrace_engine *engine, struct followed_thread *thread, const struct live_walk *walk,
                     const struct capture *capture) {
    struct raw_sample sample = new_sample(thread);
    sample.end = walk->end;
    if (capture->remainder.stack_size > 0) {
        sample.remainder = &capture->remainder;
    } else {
        sample.frames = walk->frames;
        sample.frame_count = walk->frame_count;
    }
    if (++thread->passed_over > unfair_sample_limit(thread, capture)) {
        uint64_t period = (uint64_t)engine->period_ns;
        thread->passed_over = 0;
        thread->cpu_due_ns = MAX(thread->cpu_due_ns + period, capture->schedule.cpu_ns);
        post(engine, &sample, KIND_CPU, take_since(&thread->counted_cpu_ns, capture->schedule.cpu_ns));
    }
    uint64_t elapsed = take_since(&thread->counted_wall_ns, (uint64_t)clock_ns(CLOCK_MONOTONIC));
    post(engine, &sample, KIND_WALL, elapsed);
    if (wait_reason_of_syscall(capture->stopped.syscall) == WAITING_IO)
        post(engine, &sample, KIND_IO, elapsed);
    sample.waiting = WAITING_RUN_QUEUE;
    post(engine, &sample, KIND_OFFCPU, take_since(&thread->counted_queued_ns, capture->schedule.queued_ns));
}

static bool is_still_running(struct followed_thread *thread) {
    struct task_status status;
    return task_read_status(&thread->files, &status) && status.state == 'R' && status.image == thread->process->image;
}

bool capture_running(struct ptrace_engine *engine, struct followed_thread *thread, struct live_walk *walk) {
    struct capture capture = {0};
    if (thread->status.image == 0) {
        warn_of_refusal(engine, thread);
        return true;
    }
    if (!is_still_running(thread))
        return true;
    enum stop_result result = thread_stop(thread->files.tid, &capture.stopped);
    if (result == STOP_REFUSED && errno == EPERM)
        warn_of_refusal(engine, thread);
    if (result != STOP_HELD)
        return result == STOP_REFUSED;

    int64_t stopped_at = clock_ns(CLOCK_MONOTONIC);
    examine(engine, thread, walk, &capture);
    bool is_released = thread_release(&capture.stopped);
    engine->held_ns += (uint64_t)(clock_ns(CLOCK_MONOTONIC) - stopped_at);

    if (!capture.is_usable)
        return is_released;
    thread->put_off = 0;
    post_run(engine, thread, walk, &capture);
    return is_released;
}
