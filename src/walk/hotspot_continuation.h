// The steps through a virtual thread's frozen frames, and from there to its carrier.
//
// A virtual thread that has yielded is thawed a few frames at a time. The last thawed frame returns to a barrier
// stub, its callers are still in a chain of StackChunks in the heap (share/runtime/stackChunkFrameStream.inline.hpp),
// and on the stack lies the frame of Continuation.enterSpecial, which is a ContinuationEntry.
#pragma once

#include "walk/hotspot_interpreter_x86_64.h"

// share/runtime/continuationEntry.hpp. The fields start at the entry's first word or, in later updates, its second.
#define HOTSPOT_ENTRY_PARENT 0
#define HOTSPOT_ENTRY_CONTINUATION 8
#define HOTSPOT_ENTRY_FLAGS 24
#define HOTSPOT_ENTRY_SIZE 64

#define HOTSPOT_MAX_THAW_SIZE (32 << 10)

WALK_INLINE enum walk_action hotspot_start_finding_carrier(struct walk *walk) {
    walk->sp &= ~(uint64_t)15;
    walk->state.hotspot.scan_end = walk->sp + HOTSPOT_MAX_THAW_SIZE;
    walk->state.hotspot.phase = HOTSPOT_FINDING_CARRIER;
    return WALK_AGAIN;
}

WALK_FUNCTION uint64_t hotspot_read_reference(struct walk *walk, uint64_t address) {
    WALK_REQUIRE(walk);
    const struct hotspot_chunk_layout *layout = &walk->process.layout.hotspot.chunk;
    bool is_narrow = layout->reference_form == HOTSPOT_REFERENCE_COMPRESSED;
    return hotspot_decode_reference(layout, is_narrow ? walk_read_u32(walk, address) : walk_read_u64(walk, address));
}

WALK_FUNCTION int hotspot_to_carrier(struct walk *walk, uint64_t frames_are_missing) {
    WALK_REQUIRE(walk);
    uint64_t fp = walk->state.hotspot.continuation_entry + HOTSPOT_ENTRY_SIZE;
    walk->is_return = true;
    if (frames_are_missing)
        walk_emit(walk, WALK_FRAME_HOTSPOT, 0, 0)->variant = HOTSPOT_FROZEN;
    walk_emit(walk, WALK_FRAME_HOTSPOT, 0, 0)->variant = HOTSPOT_CONTINUATION;
    walk->state.hotspot.phase = HOTSPOT_ON_STACK;
    walk->sp = fp;
    return hotspot_to_caller(walk, walk_stack_word(walk, fp + 8), fp + 16, walk_stack_word(walk, fp));
}

// A virtual thread's entry has no parent and the flags 1, and above it lies a return address into Java code.
// Returns its Continuation if there is one at `entry`, and otherwise 0.
WALK_FUNCTION uint64_t hotspot_continuation_at(struct walk *walk, uint64_t entry) {
    WALK_REQUIRE(walk);
    if (!hotspot_in_code_cache(walk, walk_stack_word(walk, entry + HOTSPOT_ENTRY_SIZE + 8)))
        return 0;
    for (uint64_t word = 0; word < 2; word++) {
        uint64_t fields = entry + 8 * word;
        if ((uint32_t)walk_stack_word(walk, fields + HOTSPOT_ENTRY_FLAGS) == 1 &&
            walk_stack_word(walk, fields + HOTSPOT_ENTRY_PARENT) == 0)
            return walk_stack_word(walk, fields + HOTSPOT_ENTRY_CONTINUATION);
    }
    return 0;
}

// Only stack arguments, or frames that are being thawed, lie between the cursor and the entry.
WALK_FUNCTION int hotspot_find_carrier(struct walk *walk) {
    WALK_REQUIRE(walk);
    struct hotspot_state *state = &walk->state.hotspot;
    const struct hotspot_chunk_layout *layout = &walk->process.layout.hotspot.chunk;
    uint64_t continuation = hotspot_continuation_at(walk, walk->sp);
    if (continuation == 0) {
        walk->sp += 16;
        return walk->sp < state->scan_end ? WALK_AGAIN : walk_stop(walk, WALK_END_RUNTIME_FRAME);
    }
    state->continuation_entry = walk->sp;
    if (layout->stack == 0 || walk->is_late)
        return hotspot_to_carrier(walk, true);
    state->chunk = hotspot_read_reference(walk, continuation + layout->continuation_tail);
    state->phase = HOTSPOT_ENTERING_CHUNK;
    return WALK_AGAIN;
}

WALK_FUNCTION int hotspot_leave_chunk(struct walk *walk) {
    WALK_REQUIRE(walk);
    struct hotspot_state *state = &walk->state.hotspot;
    state->chunk = hotspot_read_reference(walk, state->chunk + walk->process.layout.hotspot.chunk.parent);
    state->phase = HOTSPOT_ENTERING_CHUNK;
    return WALK_AGAIN;
}

// Puts the cursor on the frozen frame above `link`, the slot of a saved rbp. In a chunk, pointers into frames are
// kept as distances in words.
WALK_INLINE enum walk_action hotspot_to_frozen_frame(struct walk *walk, uint64_t link, uint64_t sp) {
    walk_to_caller(walk, walk_stack_word(walk, link + 8), sp, link + 8 * walk_stack_word(walk, link));
    return WALK_AGAIN;
}

WALK_FUNCTION int hotspot_enter_chunk(struct walk *walk) {
    WALK_REQUIRE(walk);
    struct hotspot_state *state = &walk->state.hotspot;
    const struct hotspot_chunk_layout *layout = &walk->process.layout.hotspot.chunk;
    if (state->chunk == 0)
        return hotspot_to_carrier(walk, false);
    uint64_t stack = state->chunk + layout->stack;
    uint64_t sp = stack + 8 * (uint64_t)walk_read_u32(walk, state->chunk + layout->sp);
    state->chunk_end = stack + 8 * (uint64_t)walk_read_u32(walk, state->chunk + layout->bottom);
    if (sp >= state->chunk_end)
        return hotspot_leave_chunk(walk);
    state->phase = HOTSPOT_IN_CHUNK;
    hotspot_to_frozen_frame(walk, sp - 16, sp);
    walk->pc = walk_read_u64(walk, state->chunk + layout->pc);
    return WALK_AGAIN;
}

WALK_FUNCTION int hotspot_step_frozen(struct walk *walk) {
    WALK_REQUIRE(walk);
    struct hotspot_state *state = &walk->state.hotspot;
    uint64_t fp = walk->fp;
    if (hotspot_in_interpreter(walk, walk->pc)) {
        if (fp <= walk->sp || fp >= state->chunk_end)
            return hotspot_to_carrier(walk, true);
        hotspot_emit_interpreted(walk, walk_stack_word(walk, fp - HOTSPOT_SLOT_METHOD),
                                 walk_stack_word(walk, fp - HOTSPOT_SLOT_BYTECODE));
        if (fp + 8 * walk_stack_word(walk, fp - HOTSPOT_SLOT_LOCALS) + 8 >= state->chunk_end)
            return hotspot_leave_chunk(walk);
        return hotspot_to_frozen_frame(walk, fp, fp + 8 * walk_stack_word(walk, fp - HOTSPOT_SLOT_SENDER_SP));
    }
    if (!hotspot_find_blob(walk, walk->pc) || state->blob.method == 0 || state->blob.frame_size == 0)
        return hotspot_to_carrier(walk, true);
    hotspot_emit_compiled(walk, walk->sp);
    uint64_t sp = walk->sp + state->blob.frame_size;
    return sp + 16 >= state->chunk_end ? hotspot_leave_chunk(walk) : (int)hotspot_to_frozen_frame(walk, sp - 16, sp);
}
