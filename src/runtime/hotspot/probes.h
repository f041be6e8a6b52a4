// A JVM's events, from probes on libjvm's functions. They are found by its symbol table, which every build keeps for
// its crash reports, and not by USDT notes, which some builds lack and which cover neither causes nor exceptions.
#pragma once

#include "runtime/hotspot/jvm.h"

size_t jvm_list_probes(struct jvm *jvm, struct probe *probes, size_t capacity);
// A probe that is hit too often for too long is taken away, with a warning.
void jvm_probe_hit(struct vm *vm, const struct probe_hit *hit);
void jvm_free_probes(struct jvm *jvm);
