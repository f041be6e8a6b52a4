// Turns the hits of three probes into `gc` events: a VM operation starts, a full collection starts, a pause ends.
#pragma once

#include "runtime/hotspot/jvm.h"

struct jvm_pauses {
    struct map types; // by the vtable pointer of a VM_Operation; the owner frees it
    const struct pause_type *type;
    uint64_t start_ns;      // 0 until an operation is seen to start
    uint64_t full_start_ns; // 0 unless this pause has become a full collection
};

void jvm_pauses_init(struct jvm_pauses *pauses, const struct jvm *jvm);
// Has the probe at a pause's end copy its cause.
void jvm_pauses_describe_end(const struct jvm *jvm, struct probe *probe);

// The hit's first read is the operation's vtable pointer.
void jvm_pauses_start_operation(struct jvm_pauses *pauses, const struct probe_hit *hit);
void jvm_pauses_start_full_collection(struct jvm_pauses *pauses, const struct probe_hit *hit);
void jvm_pauses_end(struct jvm_pauses *pauses, const struct runtime_recording *recording, const struct probe_hit *hit);
