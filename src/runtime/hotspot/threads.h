// The names of Java threads, which the kernel knows only by their first 15 bytes.
#pragma once

#include "runtime/hotspot/jvm.h"

// False for the VM's own workers, and when libjvm is stripped.
bool jvm_thread_name(struct jvm *jvm, pid_t inner_tid, char *name, size_t size);
