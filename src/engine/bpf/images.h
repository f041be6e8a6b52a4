// Tells the walker in the kernel about each process: its mappings, their tables and its runtime.
//
// The kernel's copy always lags. Code that it does not know yet costs only a copy of the stack, which is walked in
// user space; so a process that is never sampled need never be described. Code that has replaced other code is worse,
// since the old rules would be applied to it: such stacks are cut where they enter it.
#pragma once

#include "engine/bpf/programs.h"
#include "engine/bpf/tables.h"
#include "target/procfs.h"

// Addresses that changed their meaning.
struct replaced_range {
    uint64_t start, end;
    uint64_t time_ns;
    uint32_t last_stale_id; // mapping lists up to this one are wrong about it
};

typedef VECTOR(struct bpf_mapping) bpf_mapping_vector;
typedef VECTOR(struct table *) table_vector;

struct image {
    struct process *process;
    struct bpf_image sent;
    bpf_mapping_vector mappings;
    table_vector tables;
    VECTOR(struct replaced_range) replaced;
    uint64_t sent_ns;
    uint64_t library_ns; // when it last mapped a file
    bool withholds;      // some mappings are kept from the kernel for now
    uint64_t reread_ns;  // when its mappings were last doubted
    uint32_t last_id_before_exec;
    bool is_wanted; // it has been sampled, or the user named it
    bool wants_probe_stacks;
    bool is_changed;
    bool is_queued;
    bool has_exited;
};

struct images {
    struct programs *programs;
    int map;
    bool uses_trigger[TRIGGER_COUNT];     // for every process; one with probes uses TRIGGER_PROBE too
    bool is_rejected[WALK_RUNTIME_COUNT]; // the kernel will not take that runtime's walker
    bool has_twin_timers;
    struct tables tables;
    struct map by_pid;
    VECTOR(pid_t) queue;
    uint32_t last_revision;
};

// `is_known`: the BPF programs have made its entry in the map themselves.
MUST_USE struct error *images_add(struct images *images, struct process *process, bool is_known, bool is_held);
struct image *images_find(const struct images *images, pid_t pid);
void images_list(const struct images *images, pid_vector *pids);
void images_remove(struct images *images, struct image *image);
void images_free(struct images *images);

// Notes that the process, or the flags in `sent`, have changed.
void images_touch(struct images *images, struct image *image);
// Tells the kernel, for every process from now on, that a thread may have two timers.
void images_expect_twin_timers(struct images *images);
// Sends the changes that are due.
MUST_USE struct error *images_flush(struct images *images);

// These two come before the process itself is updated.
void images_note_exec(struct images *images, struct image *image);
void images_note_mapping(struct images *images, struct image *image, const struct mapping *mapping, uint64_t time_ns);

// Notes a walk of the process. Returns the index of its first frame that a stale rule was applied to, or SIZE_MAX.
size_t images_note_walk(struct images *images, struct image *image, const struct bpf_stack_record *record,
                        const struct walk_frame *frames);
