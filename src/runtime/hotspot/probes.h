// A JVM's events, from probes on libjvm's functions. They are found by its symbol table, which every build keeps for
// its crash reports, and not by USDT notes, which some builds lack and which cover neither causes nor exceptions.
#pragma once

#include "runtime/hotspot/jvm.h"

size_t jvm_list_probes(struct jvm *jvm, struct probe *probes, size_t capacity);
void jvm_probe_hit(struct jvm *jvm, const struct runtime_recording *recording, const struct probe_hit *hit);
void jvm_free_probes(struct jvm *jvm);
