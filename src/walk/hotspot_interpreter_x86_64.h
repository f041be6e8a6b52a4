// The step through a frame of HotSpot's template interpreter (cpu/x86/frame_x86.hpp, and generate_fixed_frame and
// remove_activation beside it). While it runs, r13 points at the bytecode. On entry to a method, rbx is the Method
// and r13 the caller's stack pointer.
#pragma once

#include "walk/hotspot_blob.h"

// In bytes below rbp.
#define HOTSPOT_SLOT_SENDER_SP 8
#define HOTSPOT_SLOT_METHOD 24
#define HOTSPOT_SLOT_LOCALS 56
#define HOTSPOT_SLOT_BYTECODE 64

#define HOTSPOT_MAX_BYTECODE_SIZE 65536
#define HOTSPOT_MAX_FRAME_SIZE (1 << 20) // a method has at most 65,535 locals and as many operands

WALK_INLINE uint64_t hotspot_register(const struct walk *walk, uint32_t reg) {
    return walk_has_register(walk, reg) ? walk->registers.general[reg] : 0;
}

// Moves the cursor to the caller of a Java frame, which is always generated code.
WALK_FUNCTION int hotspot_to_caller(struct walk *walk, uint64_t return_address, uint64_t sp, uint64_t fp) {
    WALK_REQUIRE(walk);
    if (!hotspot_in_code_cache(walk, return_address) || sp - walk->sp > HOTSPOT_MAX_FRAME_SIZE ||
        (sp == walk->sp && walk->is_return))
        return walk_stop(walk, WALK_END_RUNTIME_FRAME);
    walk->state.hotspot.java_return = return_address;
    return walk_to_caller(walk, return_address, sp, fp);
}

WALK_INLINE void hotspot_emit_interpreted(struct walk *walk, uint64_t method, uint64_t bytecode) {
    walk_emit(walk, WALK_FRAME_HOTSPOT, method, bytecode)->variant = HOTSPOT_INTERPRETED;
}

// Whether `fp` has an interpreted frame's link to its caller.
WALK_FUNCTION int hotspot_is_interpreted_frame(struct walk *walk, uint64_t fp) {
    WALK_REQUIRE(walk);
    return walk_stack_word(walk, fp - HOTSPOT_SLOT_SENDER_SP) - (fp + 16) < HOTSPOT_MAX_FRAME_SIZE;
}

// For a thread interrupted in a method's entry before rbp points at the new frame: the return address. Otherwise 0.
WALK_FUNCTION uint64_t hotspot_entry_return_address(struct walk *walk, uint64_t index) {
    WALK_REQUIRE(walk);
    const struct hotspot_layout *layout = &walk->process.layout.hotspot;
    const struct hotspot_method_entry *entry = &layout->entries[walk_bounded(index, HOTSPOT_MAX_ENTRIES)];
    uint64_t offset = walk->pc - layout->interpreter_start;
    if (entry->start == 0 || offset < entry->start || offset > (uint64_t)entry->push_return + 2)
        return 0;
    if (offset > entry->pop_return && offset <= entry->push_return)
        return hotspot_register(walk, WALK_RAX);
    return walk_stack_word(walk, offset == (uint64_t)entry->push_return + 2 ? walk->sp + 8 : walk->sp);
}

// Handles a thread interrupted while its method has no frame. Returns WALK_AGAIN if it does have one.
WALK_FUNCTION int hotspot_step_between_frames(struct walk *walk) {
    WALK_REQUIRE(walk);
    uint64_t rbx = hotspot_register(walk, WALK_RBX);
    uint64_t r13 = hotspot_register(walk, WALK_R13);
    for (uint64_t i = 0; i < HOTSPOT_MAX_ENTRIES; i++) {
        uint64_t return_address = hotspot_entry_return_address(walk, i);
        if (return_address != 0) {
            hotspot_emit_interpreted(walk, rbx, 0);
            return hotspot_to_caller(walk, return_address, r13, walk->fp);
        }
    }
    // A method returns by `leave; pop r13; mov rsp, rbx; jmp r13`, a native one with rdi and r11.
    uint64_t code = walk_read_u64(walk, walk->pc - 2);
    uint64_t r11 = hotspot_register(walk, WALK_R11);
    if ((code >> 8 & 0xffffff) == 0x5d41c9)
        return hotspot_to_caller(walk, walk_stack_word(walk, walk->sp), rbx, walk->fp);
    if (hotspot_in_code_cache(walk, r13) && rbx - walk->sp < HOTSPOT_MAX_FRAME_SIZE)
        return hotspot_to_caller(walk, r13, rbx, walk->fp);
    if ((code >> 8 & 0xffffffffff) == 0xe38b495fc9)
        return hotspot_to_caller(walk, walk_stack_word(walk, walk->sp), r11, walk->fp);
    if ((code & 0xffffffffff) == 0xe38b495fc9 || (code & 0xffffffff) == 0xe7ffe38b)
        return hotspot_to_caller(walk, hotspot_register(walk, WALK_RDI), r11, walk->fp);
    return WALK_AGAIN;
}

WALK_FUNCTION int hotspot_step_interpreted(struct walk *walk) {
    WALK_REQUIRE(walk);
    uint64_t fp = walk->fp;
    uint64_t built = fp - walk->sp; // slots further below rbp than this are not filled in yet
    if (built > HOTSPOT_MAX_FRAME_SIZE || fp % 8 != 0)
        return walk_stop(walk, WALK_END_RUNTIME_FRAME);
    uint64_t r13 = hotspot_register(walk, WALK_R13);
    uint64_t sender_sp = built >= HOTSPOT_SLOT_SENDER_SP ? walk_stack_word(walk, fp - HOTSPOT_SLOT_SENDER_SP) : r13;
    uint64_t method = built >= HOTSPOT_SLOT_METHOD ? walk_stack_word(walk, fp - HOTSPOT_SLOT_METHOD)
                                                   : hotspot_register(walk, WALK_RBX);
    uint64_t bytecode = built >= HOTSPOT_SLOT_BYTECODE ? walk_stack_word(walk, fp - HOTSPOT_SLOT_BYTECODE) : 0;
    if (method == 0 || method % 8 != 0 || sender_sp <= fp)
        return walk_stop(walk, WALK_END_RUNTIME_FRAME);
    // The slot is written only before calls.
    if (bytecode != 0 && r13 - bytecode + HOTSPOT_MAX_BYTECODE_SIZE < 2 * (uint64_t)HOTSPOT_MAX_BYTECODE_SIZE)
        bytecode = r13;
    hotspot_emit_interpreted(walk, method, bytecode);
    return hotspot_to_caller(walk, walk_stack_word(walk, fp + 8), sender_sp, walk_stack_word(walk, fp));
}
