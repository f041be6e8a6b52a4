// What the walker knows about a V8 process, and what its raw frames hold.
#pragma once

#include <stdint.h>

// Offsets are from the start of an object. With `function_shared` zero the version is unknown, and the walker only
// follows frame pointers.
struct v8_layout {
    uint8_t function_shared;     // JSFunction: its SharedFunctionInfo
    uint8_t shared_data;         // SharedFunctionInfo: bytecode, baseline Code, or a builtin's number
    uint8_t shared_id;           // SharedFunctionInfo: 32 bits, unique in the isolate or else in the script
    uint8_t shared_script;       // SharedFunctionInfo: its Script
    uint8_t script_id;           // Script: a Smi. Zero where `shared_id` is unique by itself
    uint8_t code_data;           // Code: the bytecode of baseline code, the deoptimisation data of optimised code
    uint8_t regexp_source;       // the pattern, in the object that regular expression code is called with
    uint8_t builtin_exit_marker; // frame types, as a frame stores them
    uint8_t regexp_marker;
};

#define V8_CODE_WINDOW_BEFORE 16
#define V8_CODE_WINDOW_SIZE 64

struct v8_state {
    uint8_t code[V8_CODE_WINDOW_SIZE]; // around an interrupted pc
    uint8_t missed_a_read;
};

// A raw frame's `variant`. Its `address` is a pc, and its `detail` a reference (see below) or zero.
enum v8_frame_variant {
    V8_FRAME_BUILTIN,  // in the VM's file. With a function, `extra` is the interpreter's offset or zero
    V8_FRAME_COMPILED, // in a function's machine code. `extra` is v8_code_check()
    V8_FRAME_GUESSED,  // the same, but the function may be wrong unless the code confirms it
    V8_FRAME_REGEXP,   // the reference is to the pattern
    V8_FRAME_STUB,     // WebAssembly, or a wrapper around it
};

// The collector moves objects and reuses their room, so a pointer alone could come to mean another function before it
// is named. A reference holds the pointer and a check on the object's identity, both taken at the sample.
#define V8_ADDRESS_BITS 44 // of 47, since objects are aligned to 8

static inline uint64_t v8_reference(uint64_t object, uint64_t identity) {
    uint64_t check = identity * 0x9e3779b97f4a7c15U >> V8_ADDRESS_BITS;
    return check << V8_ADDRESS_BITS | (object >> 3 & ((UINT64_C(1) << V8_ADDRESS_BITS) - 1));
}

// The tagged pointer.
static inline uint64_t v8_referent(uint64_t reference) {
    return (reference & ((UINT64_C(1) << V8_ADDRESS_BITS) - 1)) << 3 | 1;
}

// Tells one piece of machine code from a later one at the same address, by the eight bytes before a pc.
static inline uint32_t v8_code_check(uint64_t bytes) {
    return (uint32_t)(bytes * 0x9e3779b97f4a7c15U >> 32);
}
