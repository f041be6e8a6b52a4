// Tells by their names what a JVM's frames are for.
#pragma once

#include "runtime/runtime.h"

// The role of a function in libjvm, or of a stub.
enum frame_role jvm_role_of(const char *function);

// `frames` are leaf first. Of those that tell, the one nearest to the root decides.
enum wait_class jvm_classify_wait(const struct named_frame *frames, size_t count);
