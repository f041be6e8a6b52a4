// Whether interrupted V8 code has a frame of its own, told from the instructions around its pc.
//
// rbp always points at some whole frame. In a prologue, in an epilogue and in the many builtins that build no frame,
// that frame is the caller's, and the return address lies at or near rsp. A code address there proves nothing by
// itself: compiled code leaves its spill slots uninitialised.
#pragma once

#include "walk/state.h"

#define V8_PUSH_AND_SET_RBP 0xe5894855U  // push rbp; mov rbp, rsp
#define V8_RESET_AND_POP_RBP 0x5de58b48U // mov rsp, rbp; pop rbp
#define V8_POP_RBP 0x5d
#define V8_RETURN 0xc3
#define V8_RETURN_AND_DROP 0xc2
#define V8_DIRECT_CALL 0xe8

enum v8_leaf_state {
    V8_LEAF_FRAMED,
    V8_LEAF_ENTERING, // the return address is at rsp, and the function in rdi
    V8_LEAF_PUSHED,   // the same, with rbp pushed on top
    V8_LEAF_LEAVING,  // the return address is at rsp, and the frame lies abandoned below it
};

WALK_INLINE uint32_t v8_code_at(const struct walk *walk, uint32_t index) {
    const uint8_t *bytes = &walk->state.v8.code[walk_bounded(index, V8_CODE_WINDOW_SIZE - 3)];
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

WALK_FUNCTION int v8_code_has(struct walk *walk, uint32_t index, uint32_t instructions) {
    WALK_REQUIRE(walk);
    return v8_code_at(walk, index) == instructions;
}

WALK_INLINE uint8_t v8_next_opcode(const struct walk *walk) {
    return walk->state.v8.code[V8_CODE_WINDOW_BEFORE];
}

WALK_INLINE bool v8_is_compiled_code(struct walk *walk, uint64_t address) {
    struct walk_code code = {0};
    return walk_find_code(walk, address, &code) == WALK_CODE_ANONYMOUS;
}

// Baseline code starts on a multiple of 64 with `mov ebx, imm32; mov r12, imm64; call`, and that call builds its frame.
WALK_INLINE bool v8_is_baseline_entry(struct walk *walk) {
    const uint64_t call_offset = 15;
    if (walk->pc % 64 > call_offset)
        return false;
    return (walk_read_u64(walk, walk->pc - walk->pc % 64) & 0x00ffff00000000ffU) == 0x00bc4900000000bbU;
}

// Optimised code may test a flag before it builds its frame, and counts its arguments after leaving it.
WALK_FUNCTION int v8_compiled_leaf_state(struct walk *walk) {
    WALK_REQUIRE(walk);
    struct walk_code caller = {0};
    if (walk_find_code(walk, walk_stack_word(walk, walk->sp), &caller) == WALK_CODE_UNKNOWN)
        return V8_LEAF_FRAMED;
    for (uint32_t i = 0; i <= V8_CODE_WINDOW_BEFORE - 4; i++) {
        if (v8_code_has(walk, i, V8_RESET_AND_POP_RBP))
            return V8_LEAF_LEAVING;
    }
    for (uint32_t i = V8_CODE_WINDOW_BEFORE; i <= V8_CODE_WINDOW_SIZE - 4; i++) {
        if (v8_code_has(walk, i, V8_PUSH_AND_SET_RBP))
            return V8_LEAF_ENTERING;
    }
    return v8_is_baseline_entry(walk) ? V8_LEAF_ENTERING : V8_LEAF_FRAMED;
}

// Returns an enum v8_leaf_state.
WALK_FUNCTION int v8_leaf_state(struct walk *walk) {
    WALK_REQUIRE(walk);
    if (!walk_read(walk, walk->pc - V8_CODE_WINDOW_BEFORE, walk->state.v8.code, V8_CODE_WINDOW_SIZE))
        return V8_LEAF_FRAMED;
    if (v8_code_has(walk, V8_CODE_WINDOW_BEFORE, V8_PUSH_AND_SET_RBP))
        return V8_LEAF_ENTERING;
    if (v8_code_has(walk, V8_CODE_WINDOW_BEFORE - 1, V8_PUSH_AND_SET_RBP))
        return V8_LEAF_PUSHED;
    if (v8_next_opcode(walk) == V8_RETURN || v8_next_opcode(walk) == V8_RETURN_AND_DROP)
        return V8_LEAF_LEAVING;
    return walk->code.kind == WALK_CODE_ANONYMOUS ? v8_compiled_leaf_state(walk) : V8_LEAF_FRAMED;
}

// Whether the instruction before `return_address` is a direct call to just before the cursor's pc.
WALK_FUNCTION int v8_calls_leaf(struct walk *walk, uint64_t return_address) {
    WALK_REQUIRE(walk);
    const uint64_t largest_frameless_builtin = 2048;
    const uint64_t all_builtins = 4 << 20;
    if (return_address - walk->pc + all_builtins > 2 * all_builtins)
        return false;
    uint64_t bytes = walk_read_u64(walk, return_address - 8);
    uint64_t target = return_address + (uint64_t)(int64_t)(int32_t)(bytes >> 32);
    return (uint8_t)(bytes >> 24) == V8_DIRECT_CALL && walk->pc - target < largest_frameless_builtin;
}
