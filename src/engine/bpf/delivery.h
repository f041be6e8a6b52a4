// Turns the kernel's records into calls to the engine's sink, in time order.
#pragma once

#include "engine/bpf/images.h"
#include "engine/bpf/probes.h"
#include "engine/bpf/ring.h"
#include "engine/bpf/sideband.h"
#include "engine/bpf/stacks.h"
#include "engine/bpf/switch_rate.h"
#include "engine/bpf/waits.h"

struct delivery {
    struct engine_sink sink;
    kind_set kinds;
    bool adopts; // a process that the sink does not know is a new target
    struct record_ring ring;
    struct sideband sideband;
    struct images images;
    struct waits waits;
    struct probes probes;
    struct switch_count switches;
    uint64_t stopped_ns;    // or 0; what began later is dropped
    uint64_t announcements; // of changes to the targets
    uint64_t interrupts;
    uint64_t walks;
    uint64_t remainders;
    uint64_t walking_ns;
    struct stack_space space;
};

// Sends the kernel the images and probes that are due.
void delivery_send_changes(struct delivery *delivery);
// Takes an error, or NULL, that spoils some stacks or events but not the recording.
void delivery_warn(struct delivery *delivery, struct error *error);

// Delivers what the buffers hold, and returns the time up to which nothing is left in them.
uint64_t delivery_drain(struct delivery *delivery);
