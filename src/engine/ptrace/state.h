// The ptrace engine's insides. It needs no privileges, and runs on three kinds of thread:
//
//   the recorder's   ptrace.c     keeps each process's code view current and delivers the outbox
//   the ticker       ticker.c     at each tick looks at every thread through /proc, finds new threads, children and
//                    family.c     execs, and walks sleepers where they lie
//   tracers          tracers.c    each stops one running thread at a time, walks it and lets it go
//
// So a slow recorder never keeps a target stopped, and a target that is slow to stop holds up one tracer alone.
#pragma once

#include "base/map.h"
#include "engine/ptrace/live_walk.h"
#include "engine/ptrace/outbox.h"
#include "engine/ptrace/task_files.h"

enum {
    MAX_TRACERS = 16
};

// The ticker's, except while `is_lent` to a tracer.
struct followed_thread {
    struct followed_process *process;
    struct task_files files;
    atomic_bool is_lent;
    bool is_gone;
    bool may_have_forked;    // it has run since its children were listed
    uint64_t listed_epoch;   // the engine's `fork_epoch` at that time
    pid_t inner_tid;         // 0 until it is needed
    uint64_t thread_pointer; // 0 until it is known
    struct task_status status;
    struct task_schedule schedule; // at the last look

    // How much of its CPU, run-queue and wall time samples stand for so far.
    uint64_t counted_cpu_ns, counted_queued_ns, counted_wall_ns;
    uint64_t cpu_due_ns;  // the CPU time at which its next sample is due
    unsigned put_off;     // samples in a row that were given up until the mappings are known
    unsigned passed_over; // samples in a row that found it at an unfair place

    // Its stack when it was last seen asleep, good until it has another turn or the process another view.
    uint64_t sleep_turns, sleep_view;
    bool has_sleep_stack;
    enum wait_reason sleep_reason;
    enum walk_end sleep_end;
    VECTOR(struct walk_frame) sleep_frames;
};

struct followed_process {
    pid_t pid;

    // Under the engine's lock.
    struct process *process; // NULL until the recorder adds it
    struct code_view *view;  // NULL while it is not known
    unsigned pending_execs;  // posted but not delivered: until then the recorder's mappings are of the old program
    bool is_removed;
    _Atomic uint64_t view_serial;
    atomic_uint pending_mappings; // posted, but not in `view` yet
    atomic_bool has_warned;

    // The ticker's.
    bool is_born_now; // it started during the recording, so all its CPU time counts
    bool is_listed, has_exited;
    _Atomic uint64_t image; // see task_status
    int64_t cpu_ns;
    VECTOR(struct followed_thread *) threads;
};

struct tracer {
    struct ptrace_engine *engine;
    pthread_t thread;
    enum {
        TRACER_ABSENT,
        TRACER_RUNNING,
        TRACER_ENDED
    } state; // under the engine's lock
    struct live_walk *walk;
};

struct ptrace_engine {
    struct engine base;
    struct engine_options options;
    pid_t command; // with SCOPE_COMMAND
    struct outbox outbox;
    _Atomic int64_t period_ns;
    _Atomic uint64_t held_ns; // for which targets were kept stopped

    pthread_mutex_t lock;
    pthread_cond_t stop_asked, job_posted;
    bool is_stopping;
    struct map by_pid;                        // of followed_process; the ticker frees them
    VECTOR(struct followed_process *) recent; // not yet seen by the ticker
    VECTOR(struct followed_thread *) jobs;    // oldest first
    unsigned idle_tracers;
    struct tracer tracers[MAX_TRACERS];

    // The ticker's.
    pthread_t ticker;
    bool is_ticking;
    VECTOR(struct followed_process *) processes;
    int load_file; // /proc/loadavg
    pid_t newest_id;
    uint64_t fork_epoch;
    struct map strangers; // children that are not to be followed
    struct live_walk *walk;
};

static inline bool wants_waits(const struct ptrace_engine *engine) {
    return (engine->options.kinds &
            (KIND_BIT(KIND_WALL) | KIND_BIT(KIND_OFFCPU) | KIND_BIT(KIND_LOCK) | KIND_BIT(KIND_IO))) != 0;
}

// family.c
// With the lock held.
struct followed_process *family_follow(struct ptrace_engine *engine, pid_t pid);
// Brings `process->threads` up to date, and reports the process's end.
void family_list_threads(struct ptrace_engine *engine, struct followed_process *process);
// These two follow a fresh reading of `thread->status`. The first returns whether it has called exec.
bool family_notice_exec(struct ptrace_engine *engine, struct followed_thread *thread);
void family_find_children(struct ptrace_engine *engine, const struct followed_thread *thread);
void family_adopt_orphans(struct ptrace_engine *engine);
// Frees it unless a tracer still has one of its threads.
bool family_forget(struct followed_process *process);

// ticker.c
void *ticker_run(void *argument); // takes the engine

// tracers.c
void tracers_lend(struct ptrace_engine *engine, struct followed_thread *thread);
// Returns once no thread is traced. `is_stopping` is set already.
void tracers_end(struct ptrace_engine *engine);

// capture.c
// Returns false if the calling tracer must end: see STOP_STRANDED.
bool capture_running(struct ptrace_engine *engine, struct followed_thread *thread, struct live_walk *walk);
void capture_sleeping(struct ptrace_engine *engine, struct followed_thread *thread, struct live_walk *walk);
