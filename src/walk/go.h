// The step through the few functions of Go's runtime that switch stacks. All others have ordinary rules.
//
// Each thread (`m`) has a system stack, which belongs to its goroutine `g0`, and runs one goroutine, `curg`, on a
// stack of its own. A goroutine that leaves its stack notes where in `g.sched` (runtime/asm_amd64.s):
//
//   systemstack   runs a function on g0 for curg. The walk goes on where curg left off.
//   morestack     the same, to grow curg's stack.
//   mcall         enters the scheduler, which works for no goroutine. The stack is whole.
//   asmcgocall    calls C on g0, and keeps the goroutine and its stack's depth in its own frame.
//   cgocallback   calls Go from C, back on curg. The walk goes on through the C frames on g0.
#pragma once

#include "walk/state.h"

// The start of `g` and of `m` has not changed since Go 1.4, because the assembler knows it (runtime/runtime2.go).
enum {
    GO_G_STACK_LOW = 0,
    GO_G_STACK_HIGH = 8,
    GO_G_M = 48,
    GO_G_SAVED_SP = 56,
    GO_G_SAVED_PC = 64,
    GO_M_G0 = 0,
};

struct go_thread {
    uint64_t system_sp; // where a switch to g0 puts the stack pointer
    uint64_t goroutine; // or 0
    uint64_t is_on_goroutine;
};

WALK_FUNCTION int go_read_thread(struct walk *walk, struct go_thread *thread) {
    WALK_REQUIRE(walk);
    WALK_REQUIRE(thread);
    int64_t g_offset = walk->code.rule.indirect.offset ? walk->code.rule.indirect.offset : walk->process.go.g_offset;
    int64_t curg_offset = walk->code.rule.indirect.addend;
    if (walk->is_late || !g_offset || !curg_offset)
        return false;
    uint64_t g = walk_read_u64(walk, walk->registers.thread_pointer + (uint64_t)g_offset);
    uint64_t m = g ? walk_read_u64(walk, g + GO_G_M) : 0;
    if (!m)
        return false;
    thread->system_sp = walk_read_u64(walk, walk_read_u64(walk, m + GO_M_G0) + GO_G_SAVED_SP);
    thread->goroutine = walk_read_u64(walk, m + (uint64_t)curg_offset);
    thread->is_on_goroutine = thread->goroutine &&
                              walk->sp >= walk_read_u64(walk, thread->goroutine + GO_G_STACK_LOW) &&
                              walk->sp < walk_read_u64(walk, thread->goroutine + GO_G_STACK_HIGH);
    return true;
}

// Moves to the caller of the function under the cursor, given its stack pointer on the stack where it was called.
WALK_FUNCTION int go_return(struct walk *walk, uint64_t sp) {
    WALK_REQUIRE(walk);
    uint64_t depth = 8 * (uint64_t)(uint8_t)walk->code.rule.fp_slot;
    uint64_t return_address = 0;
    if (!walk_read_stack(walk, sp + depth, &return_address))
        return walk_stop(walk, WALK_END_UNREADABLE);
    return walk_to_caller(walk, return_address, sp + depth + 8,
                          depth ? walk_stack_word(walk, sp + depth - 8) : walk->fp);
}

WALK_INLINE bool go_calls_c(uint8_t variant) {
    return variant == GO_ASMCGOCALL || variant == GO_ASMCGOCALL_WIDE;
}

// A goroutine's stack may move while C calls back, so asmcgocall keeps a depth and not a pointer.
WALK_INLINE int go_return_from_c(struct walk *walk) {
    uint64_t saved = walk->sp + (walk->code.rule.reg == GO_ASMCGOCALL_WIDE ? 40 : 0);
    uint64_t depth = walk_stack_word(walk, saved);
    uint64_t goroutine = walk_stack_word(walk, saved + 8);
    if (goroutine && walk->is_late)
        return walk_stop(walk, WALK_END_RUNTIME_STATE);
    // Called on the system stack, it keeps the stack pointer itself.
    return go_return(walk, goroutine ? walk_read_u64(walk, goroutine + GO_G_STACK_HIGH) - depth : depth);
}

// Each callback's frame on g0 starts with the place of the one before.
WALK_INLINE int go_return_to_c(struct walk *walk, const struct go_thread *thread) {
    uint64_t sp = walk->go.callback_sp ? walk->go.callback_sp : thread->system_sp;
    walk->go.callback_sp = walk_stack_word(walk, sp);
    return go_return(walk, sp);
}

WALK_INLINE int go_leave_system_stack(struct walk *walk, const struct go_thread *thread) {
    uint8_t variant = walk->code.rule.reg;
    uint64_t below_top = thread->system_sp - walk->sp;
    // mcall and asmcgocall put a few words on the system stack.
    if (below_top > (variant == GO_SYSTEMSTACK || variant == GO_MORESTACK ? 0 : 80))
        return go_calls_c(variant) ? (int)walk_stop(walk, WALK_END_RUNTIME_FRAME) : go_return(walk, walk->sp);
    if (variant == GO_MCALL || !thread->goroutine)
        return walk_stop(walk, WALK_END_COMPLETE);
    uint64_t sp = walk_read_u64(walk, thread->goroutine + GO_G_SAVED_SP);
    if (!sp)
        return walk_stop(walk, WALK_END_RUNTIME_FRAME);
    if (variant == GO_MORESTACK)
        return walk_to_caller(walk, walk_read_u64(walk, thread->goroutine + GO_G_SAVED_PC), sp, 0);
    return go_return(walk, sp);
}

// Returns an enum walk_action.
WALK_FUNCTION int go_step(struct walk *walk) {
    WALK_REQUIRE(walk);
    uint8_t variant = walk->code.rule.reg;
    walk_emit(walk, WALK_FRAME_NATIVE, walk->pc, 0);
    if (variant == GO_INJECTED_CALL) {
        // A signal handler pushed the address of an instruction that has yet to run.
        int action = go_return(walk, walk->sp);
        walk->is_return = false;
        walk->registers.missing = ~0U;
        return action;
    }
    struct go_thread thread = {0};
    bool is_known = go_read_thread(walk, &thread);
    if (is_known && variant == GO_CGOCALLBACK && thread.is_on_goroutine)
        return go_return_to_c(walk, &thread);
    if (is_known && (variant == GO_CGOCALLBACK || thread.is_on_goroutine))
        return go_return(walk, walk->sp);
    if (walk->is_return && variant == GO_MCALL)
        return walk_stop(walk, WALK_END_COMPLETE);
    if (walk->is_return && go_calls_c(variant))
        return go_return_from_c(walk);
    return is_known ? go_leave_system_stack(walk, &thread) : (int)walk_stop(walk, WALK_END_RUNTIME_STATE);
}
