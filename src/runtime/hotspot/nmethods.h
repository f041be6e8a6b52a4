// Names a pc in a compiled method: its inlined methods and their lines, from the nmethod's debug information.
#pragma once

#include "runtime/hotspot/jvm.h"

enum {
    JVM_C2_LEVEL = 4 // of compilation; C1 has 1 to 3
};

// `frame` is HOTSPOT_COMPILED. If its code has been freed meanwhile, only the outermost method is named.
void jvm_name_compiled(struct jvm *jvm, const struct walk_frame *frame, uint64_t time_ns, struct frame_names *names);

// "c1" or "c2" for a compilation level.
const char *jvm_tier_name(uint64_t level);

void jvm_free_nmethods(struct jvm *jvm);
