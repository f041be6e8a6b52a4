// What a stack walk produces: raw frames, leaf first, and the reason why it ended.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WALK_MAX_FRAMES 2560

enum walk_frame_type {
    WALK_FRAME_NATIVE, // `address` is a pc in a mapped file or the vDSO; Go's frames are these too
    WALK_FRAME_JIT,    // `address` is a pc in anonymous code that no runtime claimed
    WALK_FRAME_PYTHON, // for these three, the runtime's header says what the fields hold
    WALK_FRAME_V8,
    WALK_FRAME_HOTSPOT,
};

// It has no padding and unused fields are zero, so frames can be hashed and compared as bytes.
struct walk_frame {
    uint64_t address;
    uint64_t detail;
    uint32_t extra;
    uint16_t variant;  // the runtime's own sub-type
    uint8_t type;      // enum walk_frame_type
    uint8_t is_return; // the frame's pc is a return address, not an instruction that was about to run
};

// The address to name a native or JIT frame by. A return address may lie in the next line or function.
static inline uint64_t walk_frame_code_address(const struct walk_frame *frame) {
    return frame->address - frame->is_return;
}

enum walk_end {
    WALK_END_COMPLETE,
    WALK_END_TOO_DEEP,
    WALK_END_UNKNOWN_CODE,     // a pc in no known mapping, or in one whose table is not loaded yet
    WALK_END_NO_UNWIND_INFO,   // the file's table does not cover the pc
    WALK_END_UNSUPPORTED_RULE, // it does, with a rule that the walker cannot run
    WALK_END_UNREADABLE,       // the stack could not be read, or its copy ended
    WALK_END_BAD_FRAME,        // the caller's frame would not lie above this one
    WALK_END_NO_FRAME_POINTER, // anonymous code that keeps no frame pointer
    WALK_END_RUNTIME_STATE,    // a runtime's structures are unreadable or inconsistent
    WALK_END_RUNTIME_FRAME,    // a managed frame is being built or torn down, or is of an unknown kind
    WALK_END_COUNT,
};

// The REASON of "[truncated: REASON]".
const char *walk_end_name(enum walk_end end);
