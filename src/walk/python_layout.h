// What the walker knows about a CPython process, what it remembers during one walk, and what its frames hold.
#pragma once

#include "walk/frame.h"

// Static thread-local storage lies in the bytes below the thread pointer, and glibc's pthread keys in those above it.
#define PYTHON_THREAD_SLOTS 2
#define PYTHON_SLOTS_BELOW 2048
#define PYTHON_SLOTS_ABOVE 1536

#define PYTHON_FRAME_WORDS 14 // enough for the start of a frame or of a code object, in any version
#define PYTHON_WORDS_ROOM 16
#define PYTHON_BLOCK_WORDS 96
#define PYTHON_CODE_WORDS 11
#define PYTHON_FIRST_SHIM_OWNER 3 // `owner` values from here on mark entry frames
#define PYTHON_REFERENCE_TAGS 3   // low bits of a _PyStackRef
#define PYTHON_SHORT_FRAME 80     // bytes that can be read of any _PyInterpreterFrame

// How a version ties its Python frames to the native calls of _PyEval_EvalFrameDefault.
enum python_scheme {
    PYTHON_FRAME_PER_CALL, // to 3.10: each call runs one frame
    PYTHON_CFRAMES,        // 3.11: each call has a _PyCFrame on the C stack, which points at its newest frame
    PYTHON_ENTRY_FRAMES,   // from 3.12: each call has an entry frame on the C stack, in the chain of frames
};

// The last of the process's ranges is the whole address space. The others are the evaluation loop's parts under
// PYTHON_FRAME_PER_CALL, and otherwise all the interpreter's code. Offsets are in bytes, and 0 where marked "if any".
struct python_layout {
    uint64_t interpreters; // the address of _PyRuntime.interpreters.head
    // Where, from the thread pointer, a thread keeps its PyThreadState; 0 until learnt. They only save a search.
    int32_t thread_slots[PYTHON_THREAD_SLOTS];
    uint16_t scheme; // enum python_scheme
    uint16_t interpreter_next, interpreter_threads;
    uint16_t thread_next, thread_id;
    uint16_t thread_frame; // the newest frame, or the _PyCFrame where `has_cframe`
    uint16_t has_cframe, cframe_frame, cframe_previous;
    uint16_t frame_previous, frame_code, frame_instruction, frame_owner;
    uint16_t frame_copy_index; // if any: tlbc_index, which picks a thread's own copy of the bytecode
    uint16_t code_first_line, code_file, code_name, code_lines;
    uint16_t code_bytecode;
    uint16_t code_copies; // if any: co_tlbc
};

enum python_phase {
    PYTHON_START,
    PYTHON_SEARCH_THREAD,
    PYTHON_SEARCH_ENTRY,
    PYTHON_AWAIT_LOOP, // passing native frames until the one that runs `frame`
    PYTHON_EMIT,
    PYTHON_SHIFT,
    PYTHON_DONE,
};

// Zero when a walk starts.
struct python_state {
    uint64_t frame;       // the next one to emit
    uint64_t anchor;      // the _PyCFrame or entry frame of the call that runs it
    uint64_t boundary;    // the first frame that this call does not run
    uint64_t cursor;      // of a search
    uint64_t interpreter; // whose threads are being searched
    uint64_t older_frame; // where to start instead if the newest _PyCFrame is not filled in yet
    uint64_t leaf_pc;     // if the thread was interrupted in the evaluation loop itself
    uint32_t phase;       // enum python_phase
    uint32_t steps;       // of a search
    uint32_t first_emitted;
    uint32_t lost_with; // 1 + the walk_end with which the native walk failed, or 0
    struct walk_frame carried;
    uint64_t words[PYTHON_WORDS_ROOM];
    uint64_t last_read, block_start; // see python_read_from_block()
    uint64_t block[PYTHON_BLOCK_WORDS];
};

// A WALK_FRAME_PYTHON has the code object's address, its python_code_stamp() as `detail`, its python_name_mark() as
// `variant`, and the offset of the current instruction as `extra`: f_lasti to 3.10, and then bytes.
//
// Code objects are freed and their memory is used again, so a name is good only while both match. They also tell
// something of code that is gone: the stamp's low bits are the address of its file's name, which mostly outlives it.
#define PYTHON_STAMP_FILE_BITS 48
#define PYTHON_MARK_ON_LINE_ONE 0x8000

static inline __attribute__((always_inline, unused)) uint64_t python_16_bit_hash(uint64_t value) {
    return value * 0x9e3779b97f4a7c15U >> 48; // the golden ratio
}

static inline __attribute__((always_inline, unused)) uint64_t python_code_stamp(uint64_t file, uint64_t lines,
                                                                                uint32_t first_line) {
    return file ^ python_16_bit_hash(lines ^ (uint64_t)first_line << 32) << PYTHON_STAMP_FILE_BITS;
}

static inline __attribute__((always_inline, unused)) uint16_t python_name_mark(uint64_t name, uint32_t first_line) {
    return (uint16_t)(python_16_bit_hash(name) >> 1 | (first_line == 1 ? PYTHON_MARK_ON_LINE_ONE : 0));
}
