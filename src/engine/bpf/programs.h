// Loads the embedded BPF objects and attaches their programs. WICK_DEBUG_BPF=1 prints libbpf's messages, the
// verifier's log of a program that it rejects, and the time that each object takes to load.
// WICK_BPF_KERNEL=6.1 makes the engine do without what later kernels added.
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "engine/bpf/shared.h"

// The kinds of program that start walks.
enum walk_trigger {
    TRIGGER_TIMER,
    TRIGGER_TRACEPOINT,
    TRIGGER_PROBE,
    TRIGGER_COUNT,
};

struct programs_options {
    struct bpf_settings settings;
    uint32_t ring_size;
    int cgroup_fd; // if the settings check it
};

struct programs {
    struct bpf_object *hooks;
    VECTOR(struct bpf_link *) links;
    struct bpf_link *sweep;
    volatile struct bpf_status *status;
    bool has_multi_probes; // one link can hold many probes
    bool has_walker[TRIGGER_COUNT][WALK_RUNTIME_COUNT];
};

bool programs_are_debugged(void);

// Whether this kernel and user allow the engine.
MUST_USE struct error *programs_check(void);

// After a failure too, `programs` must be freed.
MUST_USE struct error *programs_load(struct programs *programs, const struct programs_options *options);
// Does nothing the second time.
MUST_USE struct error *programs_load_walker(struct programs *programs, enum walk_trigger trigger,
                                            enum walk_runtime runtime);

// By their names in kernel/. The descriptors stay the object's.
int programs_map(const struct programs *programs, const char *name);
int programs_hook(const struct programs *programs, const char *name);

// Attaches a hook to its tracepoint, until programs_free().
MUST_USE struct error *programs_attach(struct programs *programs, const char *name);
MUST_USE struct error *programs_attach_scheduler(struct programs *programs);
// Runs the hook `on_sweep` for every task.
MUST_USE struct error *programs_sweep(struct programs *programs);

// The kernel's "FUNCTION" or "FUNCTION [MODULE]" for one of its addresses, or "". It lasts until the next call.
const char *programs_name_address(struct programs *programs, uint64_t address);

// Stores a value in a map, trying again while the kernel refills its allocator. Returns 0 or an errno.
int bpf_map_store(int map, const void *key, const void *value, uint64_t flags);

void programs_free(struct programs *programs);

// BPF_TRACE_UPROBE_MULTI, which is newer than some systems' headers.
#define ATTACH_UPROBE_MULTI 48
