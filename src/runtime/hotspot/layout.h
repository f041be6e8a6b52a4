// Describes a running JVM to the walker and to the rest of this folder, from the JVM's own tables.
#pragma once

#include "runtime/hotspot/jvm.h"

// Fills `offsets`, and the part of `layout` that is the same in every run of this libjvm. A field that the tables
// lack is left in `structs.missing`.
void jvm_describe_types(struct jvm *jvm);

// Fills the rest of `layout`. False until the VM has generated its interpreter.
bool jvm_describe_code(struct jvm *jvm);

// Fills `layout.chunk`, which is known later than the rest. Returns whether it has just become known.
bool jvm_describe_virtual_threads(struct jvm *jvm);

// The object that the field at `address` refers to, or 0.
uint64_t jvm_read_reference(const struct jvm *jvm, uint64_t address);
