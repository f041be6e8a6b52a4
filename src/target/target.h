// One process under observation, from when wick learns of it until its last sample is named.
#pragma once

#include "runtime/runtime.h"
#include "target/mappings.h"
#include "target/procfs.h"
#include "walk/process.h"

// What all the targets of a recording share.
struct target_world {
    struct mapping_context mappings;
    struct runtime_recording runtimes[RUNTIME_COUNT];
};

struct vm_slot {
    struct vm vm;
    enum attach_result result;
    uint32_t retries;
    int64_t next_try;
    bool has_probes; // they have been given to the engine
    bool is_finished;
};

struct target {
    struct process process;
    struct target_world *world;
    struct walk_process walk;
    struct vm_slot vms[RUNTIME_COUNT]; // as in `runtimes`
    struct placement placement;
    pid_t parent;
    int pidfd;            // or -1
    uint64_t start_ticks; // 0 if it was gone before wick looked
    bool is_kernel_thread;
    bool has_jit_code; // and runtimes have been asked since it came
    bool wants_attach; // an object has arrived since runtimes were last asked
    bool is_changed;   // its mappings or `walk` are newer than the engine's; the recorder clears this
    uint32_t epoch;    // grows whenever addresses change their meaning
};

// Describes a process by /proc, as far as it is still there. It has no mappings yet.
void target_init(struct target *target, struct target_world *world, pid_t pid);

// The same for a child that `parent` has just forked, which gets its mappings and runtimes.
void target_init_forked(struct target *target, const struct target *parent, pid_t pid);

// Starts again after an exec. `name` may be NULL.
void target_exec(struct target *target, const char *name);

void target_read_mappings(struct target *target, bool only_gaps);
void target_add_mapping(struct target *target, const struct mapping *mapping);

// Reads its user and cgroup again, which can change without an exec. Returns whether its placement did.
bool target_refresh(struct target *target);

// Whether it has exited, zombie or not.
bool target_is_gone(const struct target *target);

// How it ended, as wait() would say. The kernel tells while it is a zombie, and since Linux 6.15 afterwards too.
bool target_exit_status(const struct target *target, int *status);

void target_free(struct target *target);

// Fails, with the cause and the remedy, unless `pid` is a live process that this user may profile.
MUST_USE struct error *target_check_access(pid_t pid);
