// The step through HotSpot's frames, JDK 11 to 25.
//
// All generated code lies in the code cache, as CodeBlobs:
// - The interpreter keeps rbp as a frame pointer, with the Method and the bytecode pointer in slots below it.
// - A compiled method (an nmethod) has a frame of one size, and may use rbp for anything. Its inlined methods and
//   lines are looked up from the pc after the walk.
// - Stubs have a frame of one size, or a frame pointer, or no frame at all.
// - Native code enters Java through the call stub, which keeps a frame pointer. Java leaves through stubs and JNI
//   wrappers, to which the native step returns like to any caller.
#pragma once

#include "walk/hotspot_continuation.h"
#include "walk/hotspot_trace_x86_64.h"

// Moves the cursor to the caller of the Java frame whose return address is at `slot`, above a saved rbp.
WALK_INLINE int hotspot_return_from(struct walk *walk, uint64_t slot) {
    return hotspot_to_caller(walk, walk_stack_word(walk, slot), slot + 8, walk_stack_word(walk, slot - 8));
}

// The caller's rbp, after a trace that reached the return.
WALK_INLINE uint64_t hotspot_traced_fp(struct walk *walk) {
    const struct hotspot_trace *trace = &walk->state.hotspot.trace;
    return trace->pops_fp ? walk_stack_word(walk, walk->sp + (uint64_t)trace->fp_slot) : walk->fp;
}

WALK_FUNCTION int hotspot_step_prologue(struct walk *walk) {
    WALK_REQUIRE(walk);
    const struct hotspot_state *state = &walk->state.hotspot;
    uint64_t slot = walk->sp;
    hotspot_emit_compiled(walk, walk->sp);
    if (state->blob.frame_size != 0 && hotspot_trace(walk, state->blob.frame_complete) == HOTSPOT_TRACE_GOES_ON)
        slot += (uint64_t)state->trace.depth + state->blob.frame_size - 8;
    uint64_t fp = walk->fp == slot - 8 ? walk_stack_word(walk, walk->fp) : walk->fp;
    return hotspot_to_caller(walk, walk_stack_word(walk, slot), slot + 8, fp);
}

WALK_FUNCTION int hotspot_step_compiled(struct walk *walk) {
    WALK_REQUIRE(walk);
    const struct hotspot_state *state = &walk->state.hotspot;
    uint64_t sp = walk->sp;
    if (walk->is_return && walk->pc == state->java_return) {
        hotspot_emit_compiled(walk, sp);
        return hotspot_return_from(walk, sp + state->blob.frame_size - 8);
    }
    // The method has just called one of its own stubs, which will jump on to the callee.
    if (!walk->is_return && walk->pc >= state->blob.stubs && hotspot_in_blob(walk, walk_stack_word(walk, sp)))
        return hotspot_to_caller(walk, walk_stack_word(walk, sp), sp + 8, walk->fp);
    if (walk->pc < state->blob.frame_complete || state->blob.frame_size == 0)
        return hotspot_step_prologue(walk);
    int end = hotspot_trace(walk, 0);
    if (state->trace.pops_fp) {
        hotspot_emit_compiled(walk, sp);
        return hotspot_return_from(walk, sp + (uint64_t)state->trace.fp_slot + 8);
    }
    if (end == HOTSPOT_TRACE_RETURNS && !walk->is_return) {
        hotspot_emit_compiled(walk, sp);
        sp += (uint64_t)state->trace.depth;
        return hotspot_to_caller(walk, walk_stack_word(walk, sp), sp + 8, walk->fp);
    }
    sp += (uint64_t)state->trace.highest;
    hotspot_emit_compiled(walk, sp);
    return hotspot_return_from(walk, sp + state->blob.frame_size - 8);
}

// Moves the cursor to a stub's caller if `slot` holds a return address, and says whether it did.
WALK_FUNCTION int hotspot_try_return(struct walk *walk, uint64_t slot, uint64_t fp) {
    WALK_REQUIRE(walk);
    uint64_t return_address = walk_stack_word(walk, slot);
    if (slot - walk->sp > HOTSPOT_MAX_FRAME_SIZE || return_address == 0)
        return false;
    if (!hotspot_in_interpreter(walk, return_address) && !hotspot_call_target(walk, return_address))
        return false;
    walk_to_caller(walk, return_address, slot + 8, fp);
    return true;
}

// Dispatch stubs and adapters pass a call on by jumping. Those that move arguments hold the return address in rax
// meanwhile, and an adapter into the interpreter leaves the caller's stack pointer in r13.
WALK_FUNCTION int hotspot_step_dispatch(struct walk *walk, uint64_t is_adapter) {
    WALK_REQUIRE(walk);
    uint64_t return_address = walk_stack_word(walk, walk->sp);
    uint64_t sp = walk->sp + 8;
    uint64_t r13 = hotspot_register(walk, WALK_R13);
    uint64_t rax = hotspot_register(walk, WALK_RAX);
    if (is_adapter && hotspot_in_code_cache(walk, rax) && !hotspot_in_code_cache(walk, return_address)) {
        return_address = rax;
        sp = walk->sp;
    }
    const uint64_t most_arguments = (uint64_t)256 * 8;
    if (is_adapter && r13 - sp < most_arguments)
        sp = r13;
    return hotspot_to_caller(walk, return_address, sp, walk->fp);
}

WALK_FUNCTION int hotspot_try_frame_pointer(struct walk *walk) {
    WALK_REQUIRE(walk);
    uint64_t slot = walk->fp + 8;
    // The barrier at a method's entry pushes -1 before it makes its frame.
    if (walk_stack_word(walk, slot) == UINT64_MAX)
        slot += 8;
    return hotspot_try_return(walk, slot, walk_stack_word(walk, walk->fp));
}

// A stub says little about its frame, so each way of finding the caller is tried, the surest first.
WALK_FUNCTION int hotspot_leave_stub(struct walk *walk) {
    WALK_REQUIRE(walk);
    const struct hotspot_state *state = &walk->state.hotspot;
    const uint64_t push_and_move_fp = 0xec8b4855;
    uint64_t sp = walk->sp;
    uint64_t fixed_slot = sp + state->blob.frame_size - 8;
    // A safepoint's handler returns to the poll, which follows no call.
    if (walk->is_return && state->blob.frame_size != 0 &&
        hotspot_in_code_cache(walk, walk_stack_word(walk, fixed_slot)))
        return walk_to_caller(walk, walk_stack_word(walk, fixed_slot), fixed_slot + 8,
                              walk_stack_word(walk, fixed_slot - 8));
    if (!walk->is_return && walk_read_u32(walk, walk->pc - 1) == push_and_move_fp &&
        hotspot_try_return(walk, sp + 8, walk->fp))
        return WALK_NEXT;
    int end = hotspot_trace(walk, 0);
    if (end == HOTSPOT_TRACE_LEAVES && hotspot_try_frame_pointer(walk))
        return WALK_NEXT;
    if (end == HOTSPOT_TRACE_RETURNS &&
        hotspot_try_return(walk, sp + (uint64_t)state->trace.depth, hotspot_traced_fp(walk)))
        return WALK_NEXT;
    if (hotspot_in_blob(walk, hotspot_call_target(walk, walk_stack_word(walk, sp))) &&
        !hotspot_in_blob(walk, walk_stack_word(walk, sp)) && hotspot_try_return(walk, sp, walk->fp))
        return WALK_NEXT;
    if (!hotspot_is_interpreted_frame(walk, walk->fp) && hotspot_try_frame_pointer(walk))
        return WALK_NEXT;
    if (state->blob.frame_size != 0 && hotspot_try_return(walk, fixed_slot, walk_stack_word(walk, fixed_slot - 8)))
        return WALK_NEXT;
    return walk_stop(walk, WALK_END_RUNTIME_FRAME);
}

// The VM seldom touches its code cache's map and names, so their pages may be absent, and an interrupt cannot wait for
// them. A walk that ends in this way is finished from a copy of the stack.
WALK_INLINE enum walk_action hotspot_put_off(struct walk *walk) {
    return walk_stop(walk, WALK_END_UNKNOWN_CODE);
}

#define HOTSPOT_LETTERS(a, b, c, d) ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)

WALK_INLINE int hotspot_step_stub(struct walk *walk) {
    uint64_t name = walk->state.hotspot.blob.name;
    uint32_t letters = walk_read_u32(walk, name);
    if (letters == 0)
        return hotspot_put_off(walk);
    bool is_continuation_stub =
        letters == HOTSPOT_LETTERS('S', 't', 'u', 'b') &&
        walk_read_u32(walk, name + sizeof "StubRoutines") == HOTSPOT_LETTERS('(', 'c', 'o', 'n');
    if (!is_continuation_stub || walk->pc != walk->state.hotspot.java_return)
        walk_emit(walk, WALK_FRAME_HOTSPOT, walk->pc, name)->variant = HOTSPOT_STUB;
    if (is_continuation_stub)
        return hotspot_start_finding_carrier(walk);
    if (walk->is_return)
        return hotspot_leave_stub(walk);
    switch (letters) {
    case HOTSPOT_LETTERS('v', 't', 'a', 'b'): // vtable chunks
    case HOTSPOT_LETTERS('I', 'n', 'l', 'i'): // InlineCacheBuffer
        return hotspot_step_dispatch(walk, false);
    case HOTSPOT_LETTERS('I', '2', 'C', '/'): // I2C/C2I adapters
    case HOTSPOT_LETTERS('M', 'e', 't', 'h'): // MethodHandles adapters
        return hotspot_step_dispatch(walk, true);
    default:
        return hotspot_leave_stub(walk);
    }
}

// Returns an enum walk_action.
WALK_FUNCTION int hotspot_step(struct walk *walk) {
    WALK_REQUIRE(walk);
    const struct hotspot_state *state = &walk->state.hotspot;
    if (state->phase == HOTSPOT_FINDING_CARRIER)
        return hotspot_find_carrier(walk);
    if (state->phase == HOTSPOT_ENTERING_CHUNK)
        return hotspot_enter_chunk(walk);
    if (state->phase == HOTSPOT_IN_CHUNK)
        return hotspot_step_frozen(walk);
    if (!hotspot_in_code_cache(walk, walk->pc))
        return WALK_AS_NATIVE;
    if (hotspot_in_interpreter(walk, walk->pc)) {
        int action = walk->is_return ? WALK_AGAIN : hotspot_step_between_frames(walk);
        return action == WALK_AGAIN ? hotspot_step_interpreted(walk) : action;
    }
    if (walk->pc == walk->process.layout.hotspot.call_stub_return) {
        walk_emit(walk, WALK_FRAME_HOTSPOT, walk->pc, 0)->variant = HOTSPOT_STUB;
        return walk_by_frame_pointer(walk);
    }
    if (!hotspot_in_blob(walk, walk->pc) && !hotspot_find_blob(walk, walk->pc))
        return hotspot_put_off(walk);
    return state->blob.method ? hotspot_step_compiled(walk) : hotspot_step_stub(walk);
}
