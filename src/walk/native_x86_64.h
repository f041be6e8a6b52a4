// The step through a native frame, by the rule in `walk->code`.
#pragma once

#include "walk/state.h"

// The start of `struct sigcontext` (the kernel's asm/sigcontext.h).
struct native_signal_context {
    uint64_t r8_to_r15[8];
    uint64_t di, si, bp, bx, dx, ax, cx, sp, ip;
};

// In a ucontext it follows uc_flags, uc_link and uc_stack.
#define NATIVE_SIGNAL_CONTEXT_OFFSET 40

// Puts the cursor on the frame that `walk->registers` describe.
WALK_INLINE void native_load_registers(struct walk *walk) {
    const struct walk_registers *registers = &walk->registers;
    walk->pc = registers->pc;
    walk->sp = registers->general[WALK_RSP];
    walk->fp = registers->missing & 1U << WALK_RBP ? 0 : registers->general[WALK_RBP];
    walk->bx = registers->missing & 1U << WALK_RBX ? 0 : registers->general[WALK_RBX];
    walk->bx_is_saved = false;
    walk->is_return = registers->is_return != 0;
}

// The reverse: leaves in `walk->registers` what a later walk needs to go on from the cursor.
WALK_INLINE void native_save_registers(struct walk *walk) {
    struct walk_registers *registers = &walk->registers;
    if (!walk->is_return)
        return;
    registers->pc = walk->pc;
    registers->general[WALK_RSP] = walk->sp;
    registers->general[WALK_RBP] = walk->fp;
    registers->general[WALK_RBX] = walk->bx_is_saved ? walk_stack_word(walk, walk->bx) : walk->bx;
    registers->missing = ~(1U << WALK_RSP | 1U << WALK_RBP | 1U << WALK_RBX);
    registers->is_return = true;
}

// A register's value in the frame under the cursor, or 0 if it is not known.
WALK_FUNCTION uint64_t native_register(struct walk *walk, uint32_t reg) {
    WALK_REQUIRE(walk);
    if (reg == WALK_RSP)
        return walk->sp;
    if (reg == WALK_RBP)
        return walk->fp;
    if (reg == WALK_RBX)
        return walk->bx_is_saved ? walk_stack_word(walk, walk->bx) : walk->bx;
    if (reg >= WALK_REGISTER_COUNT || !walk_has_register(walk, reg))
        return 0;
    return walk->registers.general[walk_bounded(reg, WALK_REGISTER_COUNT)];
}

// Moves the cursor to the frame that a signal interrupted, given the address of the signal's ucontext.
WALK_FUNCTION int native_leave_signal(struct walk *walk, uint64_t ucontext) {
    WALK_REQUIRE(walk);
    // The window serves as the buffer, to spare the BPF stack.
    struct native_signal_context *saved = (struct native_signal_context *)walk->window;
    uint64_t *general = walk->registers.general;
    walk->window_start = WALK_NO_WINDOW;
    if (!walk_read(walk, ucontext + NATIVE_SIGNAL_CONTEXT_OFFSET, saved, sizeof *saved))
        return walk_stop(walk, WALK_END_UNREADABLE);
    for (int i = 0; i < 8; i++)
        general[WALK_R8 + i] = saved->r8_to_r15[i];
    general[WALK_RDI] = saved->di;
    general[WALK_RSI] = saved->si;
    general[WALK_RBP] = saved->bp;
    general[WALK_RBX] = saved->bx;
    general[WALK_RDX] = saved->dx;
    general[WALK_RAX] = saved->ax;
    general[WALK_RCX] = saved->cx;
    general[WALK_RSP] = saved->sp;
    walk->registers.pc = saved->ip;
    walk->registers.missing = 0;
    walk->registers.is_return = false;
    native_load_registers(walk);
    return WALK_NEXT;
}

// Two pieces of libc have no rules on purpose, and are known by their instructions.
WALK_FUNCTION int native_step_without_rule(struct walk *walk) {
    WALK_REQUIRE(walk);
    const uint64_t sigreturn_code = 0x0f0000000fc0c748; // mov $15, %rax; syscall
    const uint32_t clone_code = 0x8548050f;             // syscall; test %rax, %rax
    if (walk_read_u64(walk, walk->pc) == sigreturn_code)
        return native_leave_signal(walk, walk->sp);
    if (!walk->is_return && walk_read_u32(walk, walk->pc - 2) == clone_code) {
        // clone() has pushed nothing in the parent, and the child has no callers.
        if (walk_has_register(walk, WALK_RAX) && walk->registers.general[WALK_RAX] == 0)
            return walk_stop(walk, WALK_END_COMPLETE);
        uint64_t return_address = walk_stack_word(walk, walk->sp);
        struct walk_code caller = {0};
        if (walk_find_code(walk, return_address - 1, &caller) == WALK_CODE_FILE)
            return walk_to_caller(walk, return_address, walk->sp + 8, walk->fp);
    }
    return walk_stop(walk, WALK_END_NO_UNWIND_INFO);
}

// Moves the cursor to the caller whose stack pointer is `cfa`.
WALK_INLINE enum walk_action native_return(struct walk *walk, uint64_t cfa) {
    const struct unwind_rule *rule = &walk->code.rule;
    uint64_t return_address = 0;
    if (!walk_read_stack(walk, cfa - 8, &return_address))
        return walk_stop(walk, WALK_END_UNREADABLE);
    uint64_t fp = walk->fp;
    if (rule->fp_slot == UNWIND_SLOT_LOST)
        fp = 0;
    else if (rule->fp_slot == UNWIND_SLOT_AT_FP)
        fp = walk_stack_word(walk, fp);
    else if (rule->fp_slot != UNWIND_SLOT_SAME)
        fp = walk_stack_word(walk, cfa + (uint64_t)(8 * (int64_t)rule->fp_slot));
    if (rule->bx_slot != UNWIND_SLOT_SAME) {
        walk->bx_is_saved = rule->bx_slot != UNWIND_SLOT_LOST;
        walk->bx = walk->bx_is_saved ? cfa + (uint64_t)(8 * (int64_t)rule->bx_slot) : 0;
    }
    return walk_to_caller(walk, return_address, cfa, fp);
}

// Nearly every frame has such a rule.
WALK_INLINE bool native_rule_is_plain(const struct unwind_rule *rule) {
    return rule->kind == UNWIND_OFFSET && (rule->reg == WALK_RSP || rule->reg == WALK_RBP);
}

WALK_INLINE enum walk_action native_plain_step(struct walk *walk) {
    const struct unwind_rule *rule = &walk->code.rule;
    uint64_t base = rule->reg == WALK_RSP ? walk->sp : walk->fp;
    uint64_t cfa = base + (uint64_t)(int64_t)rule->offset;
    if (base == 0)
        return walk_stop(walk, WALK_END_UNSUPPORTED_RULE);
    // Only a frame that is found through another register can have switched stacks.
    if (rule->reg == WALK_RSP ? cfa <= walk->sp : cfa == walk->sp)
        return walk_stop(walk, WALK_END_BAD_FRAME);
    return native_return(walk, cfa);
}

// Unwinds one frame, emitting nothing. Returns WALK_NEXT or WALK_STOP.
WALK_FUNCTION int native_step(struct walk *walk) {
    WALK_REQUIRE(walk);
    const struct unwind_rule *rule = &walk->code.rule;
    if (native_rule_is_plain(rule))
        return native_plain_step(walk);
    switch (rule->kind) {
    case UNWIND_OFFSET:
    case UNWIND_INDIRECT:
    case UNWIND_RETURN_IN_REGISTER:
        break;
    case UNWIND_PLT:
        return native_return(walk, walk->sp + ((int32_t)(walk->pc & 15) >= rule->offset ? 16 : 8));
    case UNWIND_SIGNAL:
        return native_leave_signal(walk, walk->sp);
    case UNWIND_OUTERMOST:
        return walk_stop(walk, WALK_END_COMPLETE);
    case UNWIND_NONE:
        return native_step_without_rule(walk);
    default:
        return walk_stop(walk, WALK_END_UNSUPPORTED_RULE);
    }
    uint64_t base = native_register(walk, rule->reg);
    if (base == 0)
        return walk_stop(walk, WALK_END_UNSUPPORTED_RULE);
    if (rule->kind == UNWIND_RETURN_IN_REGISTER)
        return walk_to_caller(walk, base, walk->sp + (uint64_t)(int64_t)rule->offset, walk->fp);
    uint64_t cfa = base + (uint64_t)(int64_t)rule->offset;
    if (rule->kind == UNWIND_INDIRECT) {
        if (!walk_read_stack(walk, base + (uint64_t)(int64_t)rule->indirect.offset, &cfa))
            return walk_stop(walk, WALK_END_UNREADABLE);
        cfa += (uint64_t)(int64_t)rule->indirect.addend;
    }
    return native_return(walk, cfa);
}
