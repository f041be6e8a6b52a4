// What wick asks of a language runtime. A runtime is one `struct runtime` and one row in table.c.
//
// Every hook but `attach` may be NULL. All are called on the recorder's one thread, so none may block.
// Times are CLOCK_MONOTONIC nanoseconds.
//
//   prepare_launch                       once, if wick starts the command
//   attach                               for each process, until it says ATTACH_DONE or gives up
//   list_probes, then probe_hit...       if the engine has probes
//   name_frame, classify_*, thread_name  for samples, soon after they are taken: see record/loop.c
//   poll, refresh                        four to ten times a second
//   finish, detach                       the process has ended or called exec, or the recording is over
//   end_recording                        once
#pragma once

#include "model/profile.h"
#include "runtime/kinds.h"
#include "runtime/launch.h"
#include "runtime/probe.h"
#include "runtime/process.h"
#include "walk/frame.h"

// A frame in words. Strings need only last until the hook that produced them is next called; NULL means unknown.
struct named_frame {
    const char *function; // as its language writes it: `Depot.route`; the model adds " (file.py)" where that is usual
    const char *file;
    const char *module; // library, package or jar
    uint32_t line;
    enum frame_kind kind;
    enum frame_role role;
    enum frame_tier tier;
    bool inlined;
};

// How long the recorder may reuse a raw frame's names without asking again.
enum name_lifetime {
    NAME_FOR_BATCH, // for the samples read in this turn of the loop: right for anything that can be freed or moved
    NAME_FOR_GOOD,  // until the process's mappings change or runtime_forget_names() is called
    NAME_ONCE,
};

enum {
    MAX_INLINE_DEPTH = 64
};

// The names of one raw frame, innermost first. It arrives with `count` 0, `consumed` 1 and NAME_FOR_BATCH.
struct frame_names {
    size_t count;    // left at 0, the frame is hidden
    size_t consumed; // how many raw frames these names stand for; the first one must decide that alone
    enum name_lifetime lifetime;
    int64_t trusted_until_ns; // if not 0, it lengthens NAME_FOR_BATCH
    struct named_frame frames[MAX_INLINE_DEPTH];
};

// What a thread that waits on a futex is doing.
enum wait_class {
    WAIT_UNKNOWN, // the runtime cannot tell, so libc's frames decide
    WAIT_LOCK,    // contention: a mutex, a monitor, the GIL
    WAIT_IDLE,    // waiting for work or for a condition
};

struct runtime_field {
    const char *key;
    const char *text; // NULL for a number
    int64_t number;
};

struct runtime_event {
    const char *type; // "gc", "compile", "deopt", "class-load", "exception"
    uint64_t time_ns; // its start
    uint64_t duration_ns;
    pid_t pid, tid;
    const struct runtime_field *fields;
    size_t field_count;
};

// A sample that a runtime took itself, such as an allocation. From the leaf, its stack is `named`, then `raw`.
struct runtime_sample {
    enum sample_kind kind;
    uint64_t time_ns;
    pid_t pid, tid;
    uint64_t weight; // ns or bytes
    uint64_t second; // the kind's second measure, or 0
    const struct named_frame *named;
    size_t named_count;
    const struct walk_frame *raw;
    size_t raw_count;
    enum walk_end end;
};

// Where a runtime's findings go. Everything is copied. Events are rate-limited there, with the drops counted.
struct runtime_sink {
    void *context;
    void (*event)(void *context, const struct runtime_event *event);
    void (*sample)(void *context, const struct runtime_sample *sample);
    void (*warn)(void *context, const char *message); // the same words are shown once a recording
};

// One runtime's view of the whole recording.
struct runtime_recording {
    kind_set kinds;
    bool wants_events;
    bool has_probes;       // the engine can place probes (BPF); otherwise events must come from logs
    int64_t duration_ns;   // if it has a set length, a launched command may run on without wick
    bool has_survivors;    // at end_recording: the command, or something that it started, is still running
    double event_budget;   // the share of a core that learning of events may take, where their cost can be bounded
    uint64_t alloc_period; // mean bytes between allocation samples
    struct runtime_sink sink;
    void *shared; // the runtime's own, for all processes
};

// One runtime in one process.
struct vm {
    struct runtime_recording *recording;
    struct process *process;
    void *state;          // the runtime's own; NULL at first
    char description[64]; // set by attach: "CPython 3.11.2"
    bool drops_probes;    // set by a runtime whose probes turn out to cost too much: the process loses them all
    bool renews_probes;   // set to have list_probes asked again, once the process has no probes
    bool is_eager;        // set by a runtime that must be polled every few milliseconds
    bool names_changed;   // see runtime_forget_names()
};

enum attach_result {
    ATTACH_ABSENT,      // not here; asked again when a new object is mapped, so answer cheaply
    ATTACH_RETRY,       // here, but still starting; asked again at each turn of the loop, then less and less often
    ATTACH_DONE,        // process->walk is filled in
    ATTACH_UNSUPPORTED, // here, but unknown: a warning that names the version has been given. Not asked again.
};

struct runtime {
    const char *name;
    bool shares_process; // leaves process->walk alone, so it may attach beside another runtime

    // Adjusts the command's environment and arguments. Called whatever the command is: it may be a shell script
    // that starts the VM later.
    struct error *(*prepare_launch)(struct runtime_recording *recording, struct launch_plan *plan);

    // Looks for the VM and describes it in vm->process->walk. A forked child is attached afresh, with a copy of its
    // parent's `walk`; it may be gone by then, and `parent` (else NULL) is there to copy from.
    enum attach_result (*attach)(struct vm *vm, const struct vm *parent);

    // Keeps vm->process->walk current, as when a code heap grows. Returns whether it changed.
    bool (*refresh)(struct vm *vm);

    // Names frames[0], or returns false to pass it to the next runtime and at last to the ELF symbols. Native frames
    // are offered too. `count` is how many there are from it to the root, and `time_ns` is the sample's.
    bool (*name_frame)(struct vm *vm, const struct walk_frame *frames, size_t count, uint64_t time_ns,
                       struct frame_names *names);

    // Sees the names that the ELF symbols gave to a frame in `mapping`, and may change them, mark them as the VM's
    // collector or compiler, or hide them. The result is kept for good.
    void (*classify_native)(struct vm *vm, const struct mapping *mapping, struct frame_names *names);

    // Tells contention from idleness by a blocked thread's stack, leaf first, without kernel frames.
    enum wait_class (*classify_wait)(struct vm *vm, const struct named_frame *frames, size_t count);

    // The VM's own name for a thread. Asked when a thread is first sampled and every few seconds after that.
    bool (*thread_name)(struct vm *vm, pid_t tid, pid_t inner_tid, char *name, size_t size);

    // Fills at most `capacity` probes for the recording's kinds and events, and returns how many.
    size_t (*list_probes)(struct vm *vm, struct probe *probes, size_t capacity);
    void (*probe_hit)(struct vm *vm, const struct probe_hit *hit);

    // Reads the process's own feeds: logs, allocation samples.
    void (*poll)(struct vm *vm);

    // The last chance to emit, `heap` samples for one. vm->process->exited says whether memory is still there.
    void (*finish)(struct vm *vm);

    // Frees vm->state. Called whenever that is not NULL, even if attach never finished.
    void (*detach)(struct vm *vm);

    // For feeds that belong to no one process. end_recording frees recording->shared.
    void (*poll_recording)(struct runtime_recording *recording);
    void (*end_recording)(struct runtime_recording *recording);
};

enum {
    RUNTIME_COUNT = 5
};

// In the order in which they are asked.
extern const struct runtime *const runtimes[RUNTIME_COUNT];

// Drops the names that are remembered for the VM's process.
static inline void runtime_forget_names(struct vm *vm) {
    vm->names_changed = true;
}

static inline void runtime_emit_event(const struct runtime_recording *recording, const struct runtime_event *event) {
    recording->sink.event(recording->sink.context, event);
}

// An event that began at `start_ns` and ends with the hit, on its thread.
static inline void runtime_emit_at_hit(const struct runtime_recording *recording, const struct probe_hit *hit,
                                       const char *type, uint64_t start_ns, const struct runtime_field *fields,
                                       size_t field_count) {
    runtime_emit_event(recording, &(struct runtime_event){.type = type,
                                                          .time_ns = start_ns,
                                                          .duration_ns = hit->time_ns - start_ns,
                                                          .pid = hit->pid,
                                                          .tid = hit->tid,
                                                          .fields = fields,
                                                          .field_count = field_count});
}

// How far apart things of this cost must lie to keep within `event_budget`. Without a budget, nothing is too dear.
static inline uint64_t runtime_affordable_interval(const struct runtime_recording *recording, int64_t cost_ns) {
    return recording->event_budget > 0 ? (uint64_t)((double)cost_ns / recording->event_budget) : 0;
}

static inline void runtime_emit_sample(const struct runtime_recording *recording, const struct runtime_sample *sample) {
    recording->sink.sample(recording->sink.context, sample);
}

__attribute__((format(printf, 2, 3))) void runtime_warn(const struct runtime_recording *recording, const char *format,
                                                        ...);
