// Where each version of CPython keeps things, for the recorder and for the library that samples allocations.
//
// From 3.13 the interpreter describes itself, in the _Py_DebugOffsets at the start of _PyRuntime. Earlier versions
// are described here, from their own headers; the matrix tests check each against a real build.
#pragma once

#include "walk/python_layout.h"

enum {
    PYTHON_OLDEST_MINOR = 8,
    PYTHON_NEWEST_MINOR = 15,
    PYTHON_DEBUG_WORDS = 128,
    FIRST_SELF_DESCRIBING_MINOR = 13,
    PLAIN_HEADER_SIZE = 16,
};

// A build --with-trace-refs, whose objects have two more pointers before 3.13, exports this.
#define PYTHON_TRACE_REFS_SYMBOL "PyModule_Create2TraceRefs"

// Offsets in bytes.
struct python_offsets {
    struct python_layout walk;
    bool is_free_threaded;
    uint16_t header_size;      // sizeof(PyObject), which every object's own fields follow
    uint16_t thread_native_id; // 0 before 3.11
    uint16_t frame_locals;
    uint16_t text_ascii_size, text_compact_size;
    uint16_t text_kind_shift; // within PyASCIIObject.state
    uint16_t type_cached_keys;
    // In PyInterpreterState; in 3.8, in _PyRuntime.
    uint32_t gc_collecting, gc_statistics;
};

#define OBJECT_FRAMES(instruction)                                                                       \
    {                                                                                                    \
        .scheme = PYTHON_FRAME_PER_CALL, .interpreters = 32, .interpreter_threads = 8, .thread_next = 8, \
        .thread_id = 176, .thread_frame = 24, .frame_previous = 24, .frame_code = 32,                    \
        .frame_instruction = (instruction), .code_first_line = 40, .code_file = 104, .code_name = 112,   \
        .code_lines = 120                                                                                \
    }

// By minor version.
static const struct python_offsets known_offsets[FIRST_SELF_DESCRIBING_MINOR] = {
    [8] = {OBJECT_FRAMES(104), .frame_locals = 360, .gc_collecting = 544, .gc_statistics = 472},
    [9] = {OBJECT_FRAMES(104), .frame_locals = 360, .gc_collecting = 816, .gc_statistics = 744},
    [10] = {OBJECT_FRAMES(96), .frame_locals = 352, .gc_collecting = 816, .gc_statistics = 744},
    [11] = {{.scheme = PYTHON_CFRAMES,
             .interpreters = 40,
             .interpreter_threads = 16,
             .thread_next = 8,
             .thread_id = 152,
             .thread_frame = 56,
             .has_cframe = true,
             .cframe_frame = 8,
             .cframe_previous = 16,
             .frame_previous = 48,
             .frame_code = 32,
             .frame_instruction = 56,
             .frame_owner = 69,
             .code_first_line = 72,
             .code_file = 112,
             .code_name = 128,
             .code_lines = 136,
             .code_bytecode = 184},
            .thread_native_id = 160,
            .frame_locals = 72,
            .gc_collecting = 848,
            .gc_statistics = 776},
    [12] = {{.scheme = PYTHON_ENTRY_FRAMES,
             .interpreters = 40,
             .interpreter_threads = 72,
             .thread_next = 8,
             .thread_id = 136,
             .thread_frame = 56,
             .has_cframe = true,
             .cframe_frame = 0,
             .cframe_previous = 8,
             .frame_previous = 8,
             .frame_code = 0,
             .frame_instruction = 56,
             .frame_owner = 70,
             .code_first_line = 68,
             .code_file = 112,
             .code_name = 128,
             .code_lines = 136,
             .code_bytecode = 192},
            .thread_native_id = 144,
            .frame_locals = 72,
            .gc_collecting = 312,
            .gc_statistics = 240},
};

// Which word of _Py_DebugOffsets starts each group or holds each field whose place varies. A group opens with the
// size of the structure that it describes.
struct debug_places {
    uint8_t interpreter_gc, thread, thread_id, frame, code, object, gc;
};

static const struct debug_places debug_places[PYTHON_NEWEST_MINOR + 1] = {
    [13] = {.interpreter_gc = 10, .thread = 19, .thread_id = 24, .frame = 28, .code = 34, .object = 44, .gc = 71},
    [14] = {.interpreter_gc = 11, .thread = 22, .thread_id = 27, .frame = 31, .code = 39, .object = 50, .gc = 81},
    [15] = {.interpreter_gc = 11, .thread = 22, .thread_id = 30, .frame = 39, .code = 47, .object = 58, .gc = 94},
};

// The words that keep their places, from the start of the structure or of their group.
enum {
    DEBUG_FREE_THREADED = 2,
    DEBUG_INTERPRETERS_HEAD = 5,
    DEBUG_INTERPRETER_NEXT = 8,
    DEBUG_INTERPRETER_THREADS = 9,
    THREAD_NEXT = 2,
    THREAD_FRAME = 4,
    FRAME_PREVIOUS = 1,
    FRAME_EXECUTABLE = 2,
    FRAME_INSTRUCTION = 3,
    FRAME_LOCALS = 4,
    FRAME_OWNER = 5,
    FRAME_COPY_INDEX = 7,
    CODE_FILE = 1,
    CODE_QUALIFIED_NAME = 3,
    CODE_LINES = 4,
    CODE_FIRST_LINE = 5,
    CODE_BYTECODE = 9,
    CODE_COPIES = 10,
    GC_COLLECTING = 1,
    GC_STATISTICS = 4,       // from 3.15
    GC_STATISTICS_SIZE = 72, // before that, three generations' counters precede `collecting`
};

// A build whose table has another shape fails these.
static inline bool python_is_plausible(const struct python_offsets *offsets, uint64_t type_offset) {
    const struct python_layout *walk = &offsets->walk;
    unsigned code_start = walk->code_first_line & ~7U;
    return (offsets->header_size == PLAIN_HEADER_SIZE || offsets->header_size == 2 * PLAIN_HEADER_SIZE) &&
           type_offset + 8 == offsets->header_size && walk->frame_owner < offsets->frame_locals &&
           walk->frame_owner < PYTHON_SHORT_FRAME && walk->frame_instruction < PYTHON_SHORT_FRAME &&
           walk->code_file > code_start && walk->code_file < walk->code_name && walk->code_name < walk->code_lines &&
           walk->code_lines < code_start + PYTHON_CODE_WORDS * 8 && walk->code_lines < walk->code_bytecode;
}

static inline bool python_read_debug_offsets(unsigned minor, const uint64_t *words, struct python_offsets *offsets) {
    const struct debug_places *at = &debug_places[minor];
    bool has_copies = words[DEBUG_FREE_THREADED] != 0 && minor >= 14;
    uint64_t collecting = words[at->interpreter_gc] + words[at->gc + GC_COLLECTING];
    *offsets = (struct python_offsets){
        .walk =
            {
                .scheme = PYTHON_ENTRY_FRAMES,
                .interpreters = words[DEBUG_INTERPRETERS_HEAD],
                .interpreter_next = words[DEBUG_INTERPRETER_NEXT],
                .interpreter_threads = words[DEBUG_INTERPRETER_THREADS],
                .thread_next = words[at->thread + THREAD_NEXT],
                .thread_id = words[at->thread_id],
                .thread_frame = words[at->thread + THREAD_FRAME],
                .frame_previous = words[at->frame + FRAME_PREVIOUS],
                .frame_code = words[at->frame + FRAME_EXECUTABLE],
                .frame_instruction = words[at->frame + FRAME_INSTRUCTION],
                .frame_owner = words[at->frame + FRAME_OWNER],
                .frame_copy_index = has_copies ? words[at->frame + FRAME_COPY_INDEX] : 0,
                .code_first_line = words[at->code + CODE_FIRST_LINE],
                .code_file = words[at->code + CODE_FILE],
                .code_name = words[at->code + CODE_QUALIFIED_NAME],
                .code_lines = words[at->code + CODE_LINES],
                .code_bytecode = words[at->code + CODE_BYTECODE],
                .code_copies = has_copies ? words[at->code + CODE_COPIES] : 0,
            },
        .is_free_threaded = words[DEBUG_FREE_THREADED] != 0,
        .header_size = words[at->object],
        .thread_native_id = words[at->thread_id + 1],
        .frame_locals = words[at->frame + FRAME_LOCALS],
        .gc_collecting = collecting,
        .gc_statistics =
            minor >= 15 ? words[at->interpreter_gc] + words[at->gc + GC_STATISTICS] : collecting - GC_STATISTICS_SIZE,
    };
    return __builtin_memcmp(words, "xdebugpy", 8) == 0 && python_is_plausible(offsets, words[at->object + 1]);
}

// `runtime` is the first PYTHON_DEBUG_WORDS of _PyRuntime, which only the newer versions need. `walk.interpreters`
// is left as an offset in _PyRuntime. Returns false for a version or a build that is not known.
static inline bool python_find_offsets(unsigned minor, const uint64_t *runtime, struct python_offsets *offsets) {
    if (minor < PYTHON_OLDEST_MINOR || minor > PYTHON_NEWEST_MINOR)
        return false;
    if (minor < FIRST_SELF_DESCRIBING_MINOR) {
        *offsets = known_offsets[minor];
        offsets->header_size = PLAIN_HEADER_SIZE;
    } else if (!python_read_debug_offsets(minor, runtime, offsets)) {
        return false;
    }
    // 3.12 dropped the wchar_t copy of a string, and 3.14's free-threaded build gave `interned` a whole byte.
    offsets->text_ascii_size = offsets->header_size + (minor >= 12 ? 24 : 32);
    offsets->text_compact_size = offsets->header_size + (minor >= 12 ? 40 : 56);
    offsets->text_kind_shift = offsets->is_free_threaded && minor >= 14 ? 8 : 2;
    offsets->type_cached_keys = offsets->header_size + (minor >= 15 ? 872 : minor >= 12 ? 864 : 856);
    return true;
}
