// The flight recorder: a recording that goes into a ring, second by second, for as long as it runs.
#pragma once

#include "agent/budget.h"
#include "agent/triggers.h"
#include "store/ring_snapshots.h"

struct agent_options {
    const char *folder;
    struct ring_limits ring;
    struct snapshot_limits snapshots;
    text_vector rules;   // for triggers_add_rule()
    double max_overhead; // percent; 0 for no limit
};

// Starts as zero.
struct agent {
    const struct agent_options *options;
    struct ring_writer ring;
    struct recorder *recorder;
    struct triggers triggers;
    struct budget budget;
    unsigned user_signals;
    bool has_lowered_rate;
};

// Both sets of options must outlive the agent. See recorder.h for what this does with signals.
MUST_USE struct error *agent_start(struct agent *agent, const struct agent_options *options,
                                   const struct record_options *recording);

// Records and stores one more chunk. Repeat it until the recorder is over; the last one also seals the ring.
MUST_USE struct error *agent_step(struct agent *agent);

void agent_free(struct agent *agent);
