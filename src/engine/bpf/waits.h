// Pairs the beginnings and ends of waits, and turns them into `offcpu`, `lock` and `wall` samples.
// A long wait is delivered in pieces while it lasts.
#pragma once

#include "base/map.h"
#include "engine/bpf/shared.h"
#include "engine/engine.h"

struct waits {
    struct engine_sink sink;
    kind_set kinds;
    uint64_t period_ns; // of `wall` samples
    uint64_t random;
    uint64_t thinned_ns; // when a wait last stood for others
    uint64_t next_round_ns;
    struct map by_tid;
};

// `state` is the kernel's for the thread.
enum wait_reason wait_reason_of(int32_t syscall, uint64_t state);

// `stack` gives the thread and its frames, which are copied.
void waits_begin(struct waits *waits, const struct bpf_record *record, const struct raw_sample *stack);
// Makes a wait that a sweep has met count exactly once. `stack` was walked at `walked_ns`, or is NULL to keep the old.
void waits_claim(struct waits *waits, const struct bpf_record *record, const struct raw_sample *stack,
                 uint64_t walked_ns);
void waits_end(struct waits *waits, const struct bpf_record *record);
// Delivers a wait that was reported only at its end.
void waits_add_whole(struct waits *waits, const struct bpf_stack_record *record, const struct raw_sample *stack);

// Delivers the pieces that are due. Every record up to `time_ns` must have been seen.
void waits_advance(struct waits *waits, uint64_t time_ns);
// Ends the waits of one process, or of all with 0 for `pid`.
void waits_finish(struct waits *waits, pid_t pid, uint64_t time_ns);
// Drops them undelivered.
void waits_forget(struct waits *waits, pid_t pid);
void waits_free(struct waits *waits);
