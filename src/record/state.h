// The recorder's insides, shared by the files of this folder.
#pragma once

#include "base/units.h"
#include "record/events.h"
#include "record/feed.h"
#include "record/namer.h"
#include "record/recorder.h"
#include "record/signals.h"
#include "target/command.h"
#include "target/target.h"

enum {
    FEED_COUNT = 1
};

// A target, with what the recorder keeps about it. Its `struct process` comes first, so either finds the other.
struct subject {
    struct target target;
    struct name_scope names;
    labels_id labels;   // of the process as a whole; 0 until needed
    struct map threads; // tid -> struct thread, see labels.c
    int64_t exit_time;  // 0 while it lives
    int64_t cpu_time;   // when it was last looked at
    int64_t usage_time;
    int64_t next_refresh; // when its user and cgroup are next read
    bool was_busy;
    uint32_t maps_turn; // the turn of the loop in which its maps were last read
    bool in_engine;
    bool seems_gone;
    bool is_held;     // the command, before its exec
    bool is_finished; // its runtimes and feeds have had their last word
    bool was_listed;  // by the scan under way
};

struct recorder {
    const struct record_options *options;
    const struct engine_type *engine_type;
    struct engine *engine;
    enum engine_scope scope;
    int cgroup_fd;
    unsigned frequency;

    struct launch_plan plan;
    struct command command;
    int64_t released_at;
    struct signals signals;
    VECTOR(int) awaited; // pidfds of the command or the named processes that are still running

    struct target_world world;
    struct map subjects; // pid -> struct subject
    struct map active;   // those that have a runtime or a change to pass on; the rest are left alone between seconds
    struct map refused;  // pids that a scan found and that this user may not trace
    struct feed feeds[FEED_COUNT];

    struct profile *profile;
    kind_id kinds[KIND_COUNT];
    struct namer namer;
    struct event_limiter limiter;
    struct interner warnings;
    struct map wait_classes;   // stack -> enum wait_class
    struct walk_frame *frames; // WALK_MAX_FRAMES, for finishing walks
    bool keeps_ids;            // a feed holds stacks, so the profile is never replaced
    char host[256];

    int64_t clock_offset; // from CLOCK_MONOTONIC to the time of day
    int64_t started_at, stopped_at, now;
    int64_t next_poll, next_tick, next_scan;
    uint32_t turn;
    bool has_managed_code, has_starting_vm;
    bool should_stop, is_over;

    uint64_t sample_count, lost_count;
    int64_t target_cpu;
    uint64_t oom_kills;
};

// The time of day for a reading of CLOCK_MONOTONIC, in whole microseconds, which take fewer bytes in a file.
static inline int64_t recorder_time(const struct recorder *recorder, int64_t monotonic) {
    return (monotonic + recorder->clock_offset) / MICROSECOND * MICROSECOND;
}

static inline struct subject *subject_of(struct process *process) {
    return (struct subject *)process;
}

// recorder.c: frees the engine, the runtimes and all that they hold in the targets. It may be called twice.
void recorder_let_go(struct recorder *recorder);

// subjects.c: the table of processes.
struct subject *subjects_find(const struct recorder *recorder, pid_t pid);
// The same, but one that has exited is dropped if its pid is now another process's.
struct subject *subjects_find_current(struct recorder *recorder, pid_t pid);
void subjects_activate(struct recorder *recorder, struct subject *subject);
// `parent` is given for a child that it has just forked. The engine is not told until subjects_enrol().
struct subject *subjects_add(struct recorder *recorder, pid_t pid, const struct subject *parent);
MUST_USE struct error *subjects_enrol(struct recorder *recorder, struct subject *subject, bool discovered);
// The subject that a sample belongs to, with its runtimes attached; NULL for a sample that is not wanted.
struct subject *subjects_for_sample(struct recorder *recorder, pid_t pid, const char *name, uint64_t time);
// Attaches runtimes and passes changes on to the engine.
void subjects_settle(struct recorder *recorder, struct subject *subject);
void subjects_finish(struct recorder *recorder, struct subject *subject);
void subjects_remove(struct recorder *recorder, struct subject *subject);
void subjects_on_event(void *context, const struct process_event *event);
void subjects_on_probe(void *context, const struct probe_hit *hit);
// Notices an exit that the engine did not report.
void subjects_check_alive(struct recorder *recorder, struct subject *subject);

// scope.c: which processes are recorded.
MUST_USE struct error *scope_check(struct recorder *recorder);
MUST_USE struct error *scope_add_first(struct recorder *recorder);
void scope_scan(struct recorder *recorder);

// labels.c
labels_id labels_of_process(struct recorder *recorder, struct subject *subject);
// `kernel_name` and `state` may be NULL; `state` is a string literal.
labels_id labels_of_thread(struct recorder *recorder, struct subject *subject, pid_t tid, const char *kernel_name,
                           const char *state);
void labels_forget(struct subject *subject);
void labels_drop_idle_threads(struct subject *subject, int64_t now);

// samples.c. A sink's `context`, here and above, is the recorder.
void samples_on_raw(void *context, const struct raw_sample *sample);
void samples_on_runtime(void *context, const struct runtime_sample *sample);
void samples_on_lost(void *context, uint64_t count);

// process_events.c
void record_exec(struct recorder *recorder, struct subject *subject, const struct process_event *event);
void record_exit(struct recorder *recorder, struct subject *subject, const struct process_event *event);
// Returns false if the pid turns out not to be this process's any more.
bool record_usage(struct recorder *recorder, struct subject *subject);

// feeds.c
MUST_USE struct error *feeds_open(struct recorder *recorder, struct launch_plan *plan);
void feeds_poll(struct recorder *recorder);
void feeds_finish_process(struct recorder *recorder, struct process *process);
void feeds_close(struct recorder *recorder);
