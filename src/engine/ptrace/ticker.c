// Decides, at each tick, which threads to sample.
#include "base/hash.h"
#include "base/units.h"
#include "engine/ptrace/state.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    TICKS_PER_FULL_LOOK = 16
};

// Reads the thread's status afresh if it has had a CPU, or may be waiting for one. Returns whether it did.
static bool look_at(struct followed_thread *thread) {
    struct task_schedule before = thread->schedule;
    if (!task_read_schedule(&thread->files, &thread->schedule)) {
        thread->is_gone = true;
        return false;
    }
    if (before.turns == thread->schedule.turns && before.cpu_ns == thread->schedule.cpu_ns &&
        thread->status.state != 'R')
        return false;
    thread->is_gone = !task_read_status(&thread->files, &thread->status) || thread->status.state == 'Z' ||
                      thread->status.state == 'X';
    return !thread->is_gone;
}

static void visit_thread(struct ptrace_engine *engine, struct followed_thread *thread) {
    if (thread->is_lent || thread->is_gone)
        return;
    if (look_at(thread)) {
        family_notice_exec(engine, thread);
        thread->may_have_forked = true;
    }
    if (thread->may_have_forked && thread->listed_epoch != engine->fork_epoch) {
        thread->may_have_forked = false;
        thread->listed_epoch = engine->fork_epoch;
        family_find_children(engine, thread);
    }
    if (thread->is_gone)
        return;
    if (thread->status.state == 'R') {
        bool is_due = thread->schedule.cpu_ns + (uint64_t)engine->period_ns / 2 >= thread->cpu_due_ns;
        if (is_due || wants_waits(engine))
            tracers_lend(engine, thread);
    } else if (wants_waits(engine)) {
        capture_sleeping(engine, thread, engine->walk);
    }
}

// One call tells whether any of its threads has run, which spares looking at each of an idle server's.
static bool has_run(struct followed_process *process) {
    int64_t before = process->cpu_ns;
    process->cpu_ns = process_cpu_time(process->pid);
    return process->cpu_ns != before || before <= 0;
}

static void visit_process(struct ptrace_engine *engine, struct followed_process *process, bool is_full_look) {
    if (process->has_exited || !(has_run(process) || is_full_look || wants_waits(engine)))
        return;
    family_list_threads(engine, process);
    bool has_lost_thread = false;
    VECTOR_FOR_EACH(thread, &process->threads) {
        visit_thread(engine, *thread);
        has_lost_thread |= (*thread)->is_gone;
    }
    if (has_lost_thread && !process->has_exited)
        family_list_threads(engine, process);
}

static void update_process_list(struct ptrace_engine *engine) {
    pthread_mutex_lock(&engine->lock);
    VECTOR_FOR_EACH(process, &engine->recent)
        vector_push(&engine->processes, *process);
    engine->recent.count = 0;
    size_t kept = 0;
    VECTOR_FOR_EACH(process, &engine->processes) {
        (*process)->has_exited |= (*process)->is_removed;
        if (!(*process)->is_removed || !family_forget(*process))
            engine->processes.items[kept++] = *process;
    }
    engine->processes.count = kept;
    pthread_mutex_unlock(&engine->lock);
}

static void tick(struct ptrace_engine *engine, uint64_t number) {
    bool is_full_look = number % TICKS_PER_FULL_LOOK == 0;
    // Lists of children are worth reading only after some process has been made. The full look covers one that
    // had its id before it was in its parent's list.
    pid_t newest = task_newest_id(engine->load_file);
    bool may_have_forks = is_full_look || newest != engine->newest_id || newest == 0;
    engine->newest_id = newest;
    engine->fork_epoch += may_have_forks;
    update_process_list(engine);
    VECTOR_FOR_EACH(process, &engine->processes)
        visit_process(engine, *process, is_full_look);
    if (engine->options.scope == SCOPE_COMMAND && (may_have_forks || number % 4 == 0))
        family_adopt_orphans(engine);
}

// Returns false when the engine is stopping.
static bool sleep_until(struct ptrace_engine *engine, int64_t time) {
    struct timespec until = {time / SECOND, time % SECOND};
    pthread_mutex_lock(&engine->lock);
    while (!engine->is_stopping &&
           pthread_cond_clockwait(&engine->stop_asked, &engine->lock, CLOCK_MONOTONIC, &until) != ETIMEDOUT)
        continue;
    bool goes_on = !engine->is_stopping;
    pthread_mutex_unlock(&engine->lock);
    return goes_on;
}

// From Linux 6.12 a thread that asks for short turns runs as soon as it wakes, instead of when the target is next
// switched out. It gets no more CPU time for that, and the tracers inherit it.
static void ask_for_short_turns(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes; // the kernel's sched_attr
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = 100 * MICROSECOND;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void *ticker_run(void *argument) {
    struct ptrace_engine *engine = argument;
    prctl(PR_SET_NAME, "wick-ticker");
    ask_for_short_turns();
    int64_t due = clock_ns(CLOCK_MONOTONIC);
    int64_t jitter = 0;
    for (uint64_t number = 0; sleep_until(engine, due + jitter); number++) {
        tick(engine, number);
        int64_t period = engine->period_ns;
        due = MAX(due + period, clock_ns(CLOCK_MONOTONIC));
        // An even beat would fall into step with a program's own timers.
        jitter = (int64_t)(hash_u64((uint64_t)due) % (uint64_t)(period / 2 + 1));
    }
    return NULL;
}
