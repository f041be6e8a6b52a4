// Which CPython a process runs, and where that version keeps things.
//
// From 3.13 the interpreter describes itself, in the _Py_DebugOffsets at the start of _PyRuntime. Earlier versions
// are described here, from their own headers; tests/e2e/test_python.py checks each against a real build.
#pragma once

#include "runtime/process.h"
#include "walk/python_layout.h"

struct python_version {
    unsigned major, minor;
    bool is_free_threaded;
    char text[40]; // "3.13.1 (free-threaded)"; without the last number before 3.11
};

// Offsets in bytes.
struct python_offsets {
    struct python_layout walk;
    uint16_t header_size;      // sizeof(PyObject), which every object's own fields follow
    uint16_t thread_native_id; // 0 before 3.11
    uint16_t frame_locals;
    uint16_t text_ascii_size, text_compact_size;
    uint16_t text_kind_shift; // within PyASCIIObject.state
    uint16_t type_cached_keys;
    // In PyInterpreterState; in 3.8, in _PyRuntime.
    uint32_t gc_collecting, gc_statistics;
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
