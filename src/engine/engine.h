// An engine turns running processes into raw samples. It is one `struct engine_type`.
//
// The recorder's loop, all on one thread:
//
//   open; add_process (each one known so far); start
//   repeat: wait until `descriptor` is readable or `deadline` comes (at most 100 ms); poll
//   stop; poll; close
//
// An engine calls its sink only from inside `poll`, in time order for any one process. The sink may call the
// engine's add_process, update_process, add_probe and remove_process before it returns. Times are CLOCK_MONOTONIC ns,
// and pids are those of wick's own PID namespace: a task outside that namespace is never sampled.
#pragma once

#include "base/error.h"
#include "runtime/kinds.h"
#include "runtime/probe.h"
#include "runtime/process.h"
#include "walk/frame.h"
#include "walk/registers_x86_64.h"

// Where a walk stopped for want of a table, with enough to finish it in user space.
struct walk_remainder {
    struct walk_registers registers; // of the first frame that is not in raw_sample.frames
    uint64_t stack_address;          // where `stack` was copied from
    const void *stack;
    size_t stack_size;
};

// Why a thread was off the CPU.
enum wait_reason {
    WAITING_NOT,       // it was running
    WAITING_RUN_QUEUE, // runnable, with no CPU free
    WAITING_SLEEP,
    WAITING_FUTEX, // the stack tells a lock from a condition
    WAITING_IO,    // a file, pipe or socket call
    WAITING_POLL,
    WAITING_CHILD,
    WAITING_DISK, // uninterruptible outside an I/O call, as in a page fault
    WAITING_OTHER,
};

// The recorder drops a KIND_LOCK sample whose stack shows an idle wait, so an engine sends one for any futex wait.
struct raw_sample {
    uint64_t time_ns; // for a wait, when it began
    pid_t pid, tid;
    const char *thread_name; // the kernel's, at most THREAD_NAME_SIZE bytes; NULL if the engine does not know it
    enum sample_kind kind;
    enum wait_reason waiting;
    uint64_t weight;        // ns or bytes that it stands for, at the rate in force when it was taken
    uint64_t count;         // the samples that it stands for, as a sleeper's `wall` time does; 0 means 1
    uint64_t second;        // the kind's second measure, or 0
    const uint64_t *kernel; // addresses, leaf first
    size_t kernel_count;
    const struct walk_frame *frames; // leaf first; none for a kernel thread
    size_t frame_count;
    enum walk_end end;
    const struct walk_remainder *remainder; // or NULL
};

enum process_change {
    PROCESS_FORKED,  // a new process (not a thread), with `parent`'s address space
    PROCESS_EXECED,  // its mappings are read afresh
    PROCESS_MAPPED,  // it mapped `mapping`; this is what names the code of a process that is gone before wick looks
    PROCESS_STALE,   // a walk met code that the engine was not told of: /proc/PID/maps is read again, at once
    PROCESS_EXITING, // optional: about to end, with its memory still readable
    PROCESS_EXITED,  // its last thread ended
};

struct process_event {
    enum process_change change;
    uint64_t time_ns;
    pid_t pid;
    pid_t parent;           // FORKED
    const char *name;       // FORKED, EXECED: the kernel's name for it, or NULL
    const char *path;       // EXECED: the program, or NULL
    struct mapping mapping; // MAPPED: start, end, file_offset, device (as makedev gives it), inode and path
    bool has_status;        // EXITED; it must be set if the engine reaped the process
    int status;             // as wait() gives it
    bool out_of_memory;     // EXITED: the OOM killer chose it
};

struct engine_sink {
    void *context;
    void (*sample)(void *context, const struct raw_sample *sample);
    void (*process)(void *context, const struct process_event *event);
    void (*probe)(void *context, const struct probe_hit *hit);
    void (*lost)(void *context, uint64_t samples);
    void (*dropped_hits)(void *context, uint64_t hits); // of probes, over their rate limit; may be NULL
    void (*warn)(void *context, const char *message);
};

enum engine_scope {
    SCOPE_COMMAND,   // the one process added before `start` is wick's child, held before its exec; and its descendants
    SCOPE_PROCESSES, // those added before `start`, and the descendants that they have from then on
    SCOPE_CGROUP,    // whatever is in `cgroup_fd` or below it
    SCOPE_ALL,       // whatever is in wick's PID namespace or below it, wick itself apart
};

struct engine_options {
    enum engine_scope scope;
    const char *command; // with SCOPE_COMMAND, its first word: a hint of what to prepare for
    int cgroup_fd;       // a cgroup v2 directory; borrowed
    kind_set kinds;      // an engine ignores `alloc` and `heap`
    unsigned frequency;  // Hz
    struct engine_sink sink;
};

// An engine's own state begins with this.
struct engine {
    const struct engine_type *type;
    int descriptor;       // becomes readable when `poll` is urgent: a buffer is filling, a process or mapping is new
    uint64_t deadline_ns; // when `poll` is next due at the latest, or 0
};

struct engine_type {
    const char *name;
    unsigned default_frequency;
    bool finds_processes; // with SCOPE_CGROUP and SCOPE_ALL; otherwise the recorder scans for them and adds them

    // Fails, in one line and without side effects, where this machine or user cannot run the engine. It should be
    // quick. `auto` falls back on this failure alone: an error from `open` is the end of the recording.
    struct error *(*check)(void);

    struct error *(*open)(const struct engine_options *options, struct engine **engine);

    // Every process is added once, whether the user named it, a scan found it or the engine itself reported it
    // (`discovered`, so it is already being sampled). The pointer stays valid until remove_process.
    struct error *(*add_process)(struct engine *engine, struct process *process, bool discovered);

    // Its mappings or its `walk` changed. An engine that keeps an object beyond the next call takes a reference.
    struct error *(*update_process)(struct engine *engine, struct process *process);

    void (*remove_process)(struct engine *engine, struct process *process);

    // NULL if the engine has no probes. They go when the process calls exec or is removed.
    struct error *(*add_probe)(struct engine *engine, struct process *process, const struct probe *probe,
                               uint32_t cookie);

    // Takes all of a process's probes away. NULL if the engine has none.
    void (*remove_probes)(struct engine *engine, struct process *process);

    struct error *(*start)(struct engine *engine);
    struct error *(*set_frequency)(struct engine *engine, unsigned frequency);

    // Delivers what is ready, and never waits for more.
    struct error *(*poll)(struct engine *engine);

    // Optional: the time that sampling has taken from the targets so far, which wick's own CPU time does not show.
    uint64_t (*cost_ns)(struct engine *engine);

    // For an engine that gives kernel frames: "FUNCTION", "FUNCTION [MODULE]" or "". It lasts until the next call.
    const char *(*name_kernel_address)(struct engine *engine, uint64_t address);

    // Takes no more samples and lets go of the targets. One more `poll` delivers what is left.
    void (*stop)(struct engine *engine);
    void (*close)(struct engine *engine);
};

extern const struct engine_type engine_bpf;
extern const struct engine_type engine_ptrace;
