// Which CPython a process runs, and where.
#pragma once

#include "runtime/process.h"
#include "walk/python_versions.h"

struct python_version {
    unsigned major, minor;
    char text[40]; // "3.13.1 (free-threaded)"; without the last number before 3.11
};

// One copy of CPython in a process.
struct python_image {
    const struct process *process;
    struct object *object; // that holds the interpreter; borrowed from the process
    uint64_t bias;
    uint64_t runtime;   // the address of _PyRuntime
    uint64_t code_type; // and of PyCode_Type
    struct python_version version;
    struct python_offsets offsets;
};

enum python_support {
    PYTHON_ABSENT,
    PYTHON_UNSUPPORTED, // `version.text` names it
    PYTHON_SUPPORTED,
};

// Needs only the files, so it works before the interpreter has started and after the process has gone.
enum python_support python_find_image(const struct process *process, struct python_image *image);

// Tells the walker about it.
void python_describe_walk(const struct python_image *image, struct walk_process *walk);
