// What sort of code a frame is: whose it is, and whether it collects garbage, compiles, waits or boxes. A recording
// says some of this itself. For other profilers' files, and for the rest, it is told from well-known names and paths.
#pragma once

#include "model/profile.h"

// The page's payload holds these numbers.
enum code_origin {
    ORIGIN_USER,
    ORIGIN_LIBRARY, // a standard or installed library, or the kernel
    ORIGIN_RUNTIME, // a loader, the C library, an interpreter or a VM
    ORIGIN_MARKER,  // no code at all: a process's name, an allocated type, "[truncated]"
};

enum code_trait {
    CODE_GC = 1 << 0,
    CODE_COMPILER = 1 << 1,
    CODE_WAITS = 1 << 2,     // a thread sleeps in it
    CODE_CONTENDS = 1 << 3,  // the slow path of taking a lock
    CODE_BOXES = 1 << 4,     // a boxed number, or a function that makes one
    CODE_TRUNCATED = 1 << 5, // marks a stack whose walk stopped early
    CODE_UNNAMED = 1 << 6,
};

struct code {
    enum frame_kind kind; // guessed from the name where the frame has none
    enum code_origin origin;
    unsigned traits; // enum code_trait
};

struct code code_classify(const struct profile *profile, const struct frame *frame);
