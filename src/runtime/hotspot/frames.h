// Turns the walker's HotSpot frames into names.
#pragma once

#include "runtime/hotspot/jvm.h"

// `frame` is a WALK_FRAME_HOTSPOT.
void jvm_name_frame(struct jvm *jvm, const struct walk_frame *frame, uint64_t time_ns, struct frame_names *names);
