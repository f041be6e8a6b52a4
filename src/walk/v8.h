// The step through V8's frames: compiled JavaScript, and the builtins in the VM's own file, which have no unwind
// information and include the interpreter.
//
// From V8 11.3 to 14.6 every frame keeps rbp, and looks like this (src/execution/frame-constants.h):
//
//     rbp + 32   in a regular expression's frame, the expression
//     rbp + 24   in the frame of a builtin written in C++, the JSFunction
//     rbp + 8    the return address
//     rbp        the caller's rbp
//     rbp - 8    a context, which makes it a function's frame, or twice the frame's type
//     rbp - 16   the JSFunction
//     rbp - 32   in an interpreted frame, the bytecode
//     rbp - 40   in an interpreted frame, the offset in the bytecode as a Smi
//
// A pointer to an object has its low bit set. A Smi is an integer in the upper half of a word.
#pragma once

#include "walk/v8_x86_64.h"

#define V8_LARGEST_MARKER 126

#ifdef __bpf__
#define V8_CANNOT_PAGE_IN true
#else
#define V8_CANNOT_PAGE_IN false
#endif

enum v8_frame_slot {
    V8_SLOT_REGEXP = 32,
    V8_SLOT_EXIT_FUNCTION = 24,
    V8_SLOT_CONTEXT = -8,
    V8_SLOT_FUNCTION = -16,
    V8_SLOT_BYTECODE = -32,
    V8_SLOT_BYTECODE_OFFSET = -40,
};

WALK_INLINE bool v8_is_object(uint64_t word) {
    return (word & 7) == 1;
}

WALK_INLINE uint64_t v8_word(struct walk *walk, uint64_t address) {
    uint64_t word = 0;
    if (walk_read(walk, address, &word, sizeof word))
        return word;
    walk->state.v8.missed_a_read = true;
    return 0;
}

WALK_INLINE uint64_t v8_field(struct walk *walk, uint64_t object, uint64_t offset) {
    return v8_is_object(object) ? v8_word(walk, object - 1 + offset) : 0;
}

WALK_INLINE uint64_t v8_slot(struct walk *walk, int32_t slot) {
    return walk_stack_word(walk, walk->fp + (uint64_t)(int64_t)slot);
}

// Whether the frame has been built as far as `slot`.
WALK_INLINE bool v8_has_slot(const struct walk *walk, int32_t slot) {
    return walk->sp <= walk->fp + (uint64_t)(int64_t)slot || (!walk->is_return && v8_next_opcode(walk) == V8_POP_RBP);
}

WALK_INLINE struct walk_frame *v8_last_frame(struct walk *walk) {
    return &walk->frames[walk_bounded(walk->frame_count - 1, WALK_MAX_FRAMES)];
}

// Emits the cursor's pc with a reference to the SharedFunctionInfo of `function`, a JSFunction or zero.
WALK_FUNCTION int v8_emit(struct walk *walk, uint32_t variant, uint64_t function) {
    WALK_REQUIRE(walk);
    const struct v8_layout *layout = &walk->process.layout.v8;
    uint64_t shared = v8_field(walk, function, layout->function_shared);
    uint64_t identity = (uint32_t)v8_field(walk, shared, layout->shared_id);
    if (layout->script_id)
        identity |= v8_field(walk, v8_field(walk, shared, layout->shared_script), layout->script_id) >> 32 << 32;
    struct walk_frame *frame =
        walk_emit(walk, WALK_FRAME_V8, walk->pc, v8_is_object(shared) ? v8_reference(shared, identity) : 0);
    frame->variant = (uint16_t)variant;
    if (variant == V8_FRAME_COMPILED || variant == V8_FRAME_GUESSED)
        frame->extra = v8_code_check(v8_word(walk, walk->pc - 8));
    return 0;
}

// Adds the interpreter's offset to the frame just emitted, if it has one.
WALK_FUNCTION int v8_add_bytecode_offset(struct walk *walk) {
    WALK_REQUIRE(walk);
    const struct v8_layout *layout = &walk->process.layout.v8;
    struct walk_frame *frame = v8_last_frame(walk);
    uint64_t bytecode = v8_slot(walk, V8_SLOT_BYTECODE);
    uint64_t offset = v8_slot(walk, V8_SLOT_BYTECODE_OFFSET);
    if (v8_has_slot(walk, V8_SLOT_BYTECODE_OFFSET) && v8_is_object(bytecode) && (uint32_t)offset == 0)
        frame->extra = (uint32_t)(offset >> 32);
    if (!walk->is_late || !frame->detail)
        return 0;
    // A young closure's room may have gone to another since the sample. Bytecode moves far less often.
    uint64_t data = v8_field(walk, v8_referent(frame->detail), layout->shared_data);
    if (frame->extra ? data != bytecode && v8_field(walk, data, layout->code_data) != bytecode : v8_is_object(data))
        frame->detail = 0;
    return 0;
}

WALK_FUNCTION int v8_emit_regexp(struct walk *walk) {
    WALK_REQUIRE(walk);
    const uint64_t hash_and_length = 8;
    uint64_t pattern = v8_field(walk, v8_slot(walk, V8_SLOT_REGEXP), walk->process.layout.v8.regexp_source);
    uint64_t reference = v8_reference(pattern, v8_field(walk, pattern, hash_and_length));
    // Without the pc, all the samples of one expression are one frame.
    walk_emit(walk, WALK_FRAME_V8, 0, v8_is_object(pattern) ? reference : 0)->variant = V8_FRAME_REGEXP;
    return 0;
}

// Emits the frame that rbp points at.
WALK_INLINE void v8_emit_frame(struct walk *walk) {
    const struct v8_layout *layout = &walk->process.layout.v8;
    bool is_builtin = walk->code.kind == WALK_CODE_FILE;
    uint64_t context = v8_has_slot(walk, V8_SLOT_CONTEXT) ? v8_slot(walk, V8_SLOT_CONTEXT) : 0;
    if (v8_is_object(context) && v8_has_slot(walk, V8_SLOT_FUNCTION)) {
        uint32_t compiled = walk->is_late ? V8_FRAME_GUESSED : V8_FRAME_COMPILED;
        v8_emit(walk, is_builtin ? V8_FRAME_BUILTIN : compiled, v8_slot(walk, V8_SLOT_FUNCTION));
        if (is_builtin)
            v8_add_bytecode_offset(walk);
    } else if (is_builtin) {
        bool has_function = context == layout->builtin_exit_marker;
        v8_emit(walk, V8_FRAME_BUILTIN, has_function ? v8_slot(walk, V8_SLOT_EXIT_FUNCTION) : 0);
    } else if (context == layout->regexp_marker) {
        v8_emit_regexp(walk);
    } else if (context != 0 && context <= V8_LARGEST_MARKER) {
        walk_emit(walk, WALK_FRAME_V8, 0, 0)->variant = V8_FRAME_STUB;
    } else if (walk->is_return) {
        walk_emit(walk, WALK_FRAME_JIT, walk->pc, 0);
    } else if (walk_has_register(walk, WALK_RDI)) {
        v8_emit(walk, V8_FRAME_GUESSED, walk->registers.general[WALK_RDI]);
    }
}

// How many words above rsp a builtin that has no frame keeps its return address, or -1 if it seems to have a frame.
WALK_FUNCTION int v8_frameless_builtin_depth(struct walk *walk) {
    WALK_REQUIRE(walk);
    const int most_pushes = 4;
    if (v8_calls_leaf(walk, walk_stack_word(walk, walk->sp)))
        return 0;
    if (!v8_has_slot(walk, V8_SLOT_FUNCTION) || !v8_is_object(v8_slot(walk, V8_SLOT_CONTEXT)))
        return -1;
    for (int depth = 0; depth < most_pushes; depth++) {
        uint64_t address = walk->sp + 8 * (uint64_t)depth;
        if (address < walk->fp && v8_is_compiled_code(walk, walk_stack_word(walk, address)))
            return depth;
    }
    return -1;
}

// Takes an interrupted frame whose code has no frame of its own. Returns WALK_AGAIN if it has one.
WALK_INLINE int v8_step_frameless(struct walk *walk) {
    int state = v8_leaf_state(walk);
    int depth = state == V8_LEAF_PUSHED;
    if (walk->code.kind == WALK_CODE_FILE) {
        if (state == V8_LEAF_FRAMED)
            depth = v8_frameless_builtin_depth(walk);
        if (depth < 0)
            return WALK_AGAIN;
        v8_emit(walk, V8_FRAME_BUILTIN, 0);
    } else if (state == V8_LEAF_LEAVING) {
        v8_emit(walk, V8_FRAME_GUESSED, walk_stack_word(walk, walk->sp - 8 + V8_SLOT_FUNCTION));
    } else if (state == V8_LEAF_FRAMED) {
        return WALK_AGAIN;
    } else if (walk_has_register(walk, WALK_RDI)) {
        v8_emit(walk, V8_FRAME_GUESSED, walk->registers.general[WALK_RDI]);
    }
    uint64_t slot = walk->sp + 8 * (uint64_t)depth;
    return walk_to_caller(walk, walk_stack_word(walk, slot), slot + 8, walk->fp);
}

// Returns an enum walk_action.
WALK_FUNCTION int v8_step(struct walk *walk) {
    WALK_REQUIRE(walk);
    if (!walk->process.layout.v8.function_shared) {
        walk_emit(walk, walk->code.kind == WALK_CODE_FILE ? WALK_FRAME_NATIVE : WALK_FRAME_JIT, walk->pc, 0);
        return walk_by_frame_pointer(walk);
    }
    if (!walk->is_return) {
        int action = v8_step_frameless(walk);
        if (action != WALK_AGAIN)
            return action;
    }
    uint32_t frame_count = walk->frame_count;
    walk->state.v8.missed_a_read = false;
    v8_emit_frame(walk);
    if (V8_CANNOT_PAGE_IN && walk->state.v8.missed_a_read) {
        // This ending has the rest of the stack copied and walked natively, which brings the page back.
        walk->frame_count = frame_count;
        return walk_stop(walk, WALK_END_UNKNOWN_CODE);
    }
    return walk_by_frame_pointer(walk);
}
