// Tells a Python thread that wants the GIL or a lock from one that is waiting for work.
#pragma once

#include "runtime/runtime.h"

// `module` is the name of the file that holds the interpreter. `frames` are leaf first.
enum wait_class python_classify_wait(const char *module, const struct named_frame *frames, size_t count);
