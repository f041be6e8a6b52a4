// Places uprobes and USDT probes in processes. Removing a link makes the kernel wait for a grace period, so probes are
// gathered into as few links as it allows, and those are closed in the background.
#pragma once

#include "engine/bpf/perf.h"
#include "engine/bpf/programs.h"
#include "runtime/probe.h"

struct probe_site {
    uint64_t id; // its key in the `probes` map
    pid_t pid;
    struct object *object; // held until it is attached
    uint64_t offset;       // in the file
    uint64_t semaphore;    // the same, or 0
    int link;              // -1 unless it is the first site of its link
};

struct probes {
    struct programs *programs;
    VECTOR(struct probe_site) sites;
    size_t waiting; // how many are not attached yet
    uint64_t last_id;
};

MUST_USE struct error *probes_add(struct probes *probes, const struct process *process, const struct probe *probe,
                                  uint32_t cookie);
// Attaches what was added. A probe that fails is not tried again.
MUST_USE struct error *probes_attach(struct probes *probes);
// Removes the probes of one process, or of all with 0 for `pid`.
void probes_remove(struct probes *probes, pid_t pid);
void probes_free(struct probes *probes);

// Fills the hit's arguments and reads, which point into `values`.
void probe_values_unpack(struct bpf_probe_values *values, const struct process *process, struct probe_hit *hit);
