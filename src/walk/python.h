// The step through CPython's frames.
//
// A thread's Python frames form a chain of their own, from its PyThreadState. The step follows that chain beside the
// native stack and puts each frame in the place of the call of _PyEval_EvalFrameDefault that runs it.
//
//   to 3.10  One call runs one PyFrameObject, so calls are known by their pc and counted off against the chain.
//   3.11     One call runs many _PyInterpreterFrames. Its _PyCFrame, a local variable, points at the newest.
//   3.12 on  Its local variable is an entry frame, which is linked into the chain below those that it runs.
//
// From 3.11 a call is therefore the native frame that holds that variable, wherever the compiler has put its code.
#pragma once

#include "walk/native_x86_64.h"
#include "walk/state.h"

#define PYTHON_MAX_THREADS 8192
#define PYTHON_FRAMES_AT_ONCE 8
#define PYTHON_CONTINUE (-1) // from a phase: no walk_action yet

WALK_INLINE uint64_t python_word(const struct python_state *state, uint32_t offset) {
    return state->words[walk_wrapped(offset / 8, PYTHON_WORDS_ROOM)];
}

// The word shifted so that the field at `offset` is its low end.
WALK_INLINE uint64_t python_field(const struct python_state *state, uint32_t offset) {
    return python_word(state, offset) >> offset % 8 * 8;
}

// From 3.11 a caller's frame mostly lies just below its callee's. In the kernel a read costs the same whatever its
// size, so once two frames are seen to be neighbours, a block of them is read at once. Elsewhere the memory beside a
// frame may be from another moment.
WALK_INLINE bool python_read_from_block(struct walk *walk, uint64_t frame) {
#ifdef __bpf__
    const uint64_t page_size = 4096, last_place = sizeof walk->state.python.block - PYTHON_SHORT_FRAME;
    struct python_state *state = &walk->state.python;
    bool is_neighbour = state->last_read - frame < last_place / 2;
    state->last_read = frame;
    if (frame % 8 != 0)
        return false;
    if (frame - state->block_start > last_place) {
        uint64_t start = frame - (frame % page_size < last_place ? frame % page_size : last_place);
        state->block_start = 0;
        if (!is_neighbour || !walk_read(walk, start, state->block, sizeof state->block))
            return false;
        state->block_start = start;
    }
    const uint64_t *words = &state->block[walk_bounded((frame - state->block_start) / 8, last_place / 8 + 1)];
    for (int i = 0; i < PYTHON_SHORT_FRAME / 8; i++)
        state->words[i] = words[i];
    return state->block_start != 0;
#else
    (void)walk, (void)frame;
    return false;
#endif
}

WALK_INLINE bool python_read_frame(struct walk *walk, uint64_t frame) {
    struct python_state *state = &walk->state.python;
    if (walk->process.layout.python.scheme == PYTHON_FRAME_PER_CALL)
        return walk_read(walk, frame, state->words, PYTHON_FRAME_WORDS * 8);
    return python_read_from_block(walk, frame) || walk_read(walk, frame, state->words, PYTHON_SHORT_FRAME);
}

WALK_INLINE bool python_is_entry_frame(const struct walk *walk) {
    const struct python_layout *layout = &walk->process.layout.python;
    return layout->scheme == PYTHON_ENTRY_FRAMES &&
           (uint8_t)python_field(&walk->state.python, layout->frame_owner) >= PYTHON_FIRST_SHIM_OWNER;
}

// Emits `state->frame`, unless it is an entry frame, and moves on to its caller.
WALK_FUNCTION int python_emit_frame(struct walk *walk) {
    WALK_REQUIRE(walk);
    const struct python_layout *layout = &walk->process.layout.python;
    struct python_state *state = &walk->state.python;
    if (++state->steps > WALK_MAX_FRAMES * 2 || !python_read_frame(walk, state->frame))
        return false;
    state->frame = python_word(state, layout->frame_previous);
    if (python_is_entry_frame(walk))
        return true;
    uint64_t code = python_word(state, layout->frame_code) & ~(uint64_t)PYTHON_REFERENCE_TAGS;
    uint64_t instruction = python_word(state, layout->frame_instruction);
    uint32_t copy = layout->frame_copy_index ? (uint32_t)python_field(state, layout->frame_copy_index) : 0;
    if (copy != 0) // a _PyCodeArray is a count and then the copies
        instruction -= walk_read_u64(walk, walk_read_u64(walk, code + layout->code_copies) + 8 + 8 * (uint64_t)copy);
    else if (layout->scheme != PYTHON_FRAME_PER_CALL)
        instruction -= code + layout->code_bytecode;

    uint32_t start = layout->code_first_line & ~7U;
    if (!walk_read(walk, code + start, state->words, PYTHON_CODE_WORDS * 8))
        return false;
    uint32_t first_line = (uint32_t)python_field(state, layout->code_first_line - start);
    uint64_t stamp = python_code_stamp(python_word(state, layout->code_file - start),
                                       python_word(state, layout->code_lines - start), first_line);
    struct walk_frame *frame = walk_emit(walk, WALK_FRAME_PYTHON, code, stamp);
    frame->extra = (uint32_t)instruction;
    frame->variant = python_name_mark(python_word(state, layout->code_name - start), first_line);
    frame->is_return = false;
    return true;
}

// Takes the frames of `thread` if it is the sampled thread's state and has any. On x86-64 both glibc and musl make
// pthread_self(), which CPython keeps as `thread_id`, the thread pointer.
WALK_FUNCTION int python_adopt_thread(struct walk *walk, uint64_t thread) {
    WALK_REQUIRE(walk);
    const struct python_layout *layout = &walk->process.layout.python;
    struct python_state *state = &walk->state.python;
    if (thread == 0 || walk_read_u64(walk, thread + layout->thread_id) != walk->registers.thread_pointer)
        return false;
    uint64_t frame = walk_read_u64(walk, thread + layout->thread_frame);
    uint64_t older_frame = 0;
    if (layout->has_cframe) {
        uint64_t older_cframe = walk_read_u64(walk, frame + layout->cframe_previous);
        older_frame = older_cframe ? walk_read_u64(walk, older_cframe + layout->cframe_frame) : 0;
        state->anchor = frame;
        frame = walk_read_u64(walk, frame + layout->cframe_frame);
    }
    if (frame == 0 && older_frame == 0)
        return false;
    state->frame = state->cursor = frame;
    state->older_frame = older_frame;
    state->steps = 0;
    state->phase = layout->scheme == PYTHON_ENTRY_FRAMES ? PYTHON_SEARCH_ENTRY : PYTHON_AWAIT_LOOP;
    return true;
}

WALK_FUNCTION int python_start(struct walk *walk) {
    WALK_REQUIRE(walk);
    const struct python_layout *layout = &walk->process.layout.python;
    struct python_state *state = &walk->state.python;
    uint64_t thread_pointer = walk->registers.thread_pointer;
    state->phase = PYTHON_DONE;
    if (thread_pointer == 0)
        return 0;
    for (int i = 0; i < PYTHON_THREAD_SLOTS; i++) {
        int64_t slot = layout->thread_slots[i];
        if (slot != 0 && python_adopt_thread(walk, walk_read_u64(walk, thread_pointer + (uint64_t)slot)))
            return 0;
    }
    state->interpreter = walk_read_u64(walk, layout->interpreters);
    state->cursor = walk_read_u64(walk, state->interpreter + layout->interpreter_threads);
    state->phase = PYTHON_SEARCH_THREAD;
    return 0;
}

// Looks at one of the interpreters' threads.
WALK_FUNCTION int python_search_thread(struct walk *walk) {
    WALK_REQUIRE(walk);
    const struct python_layout *layout = &walk->process.layout.python;
    struct python_state *state = &walk->state.python;
    if (state->interpreter == 0 || ++state->steps > PYTHON_MAX_THREADS) {
        state->phase = PYTHON_DONE;
    } else if (state->cursor == 0) {
        state->interpreter = walk_read_u64(walk, state->interpreter + layout->interpreter_next);
        state->cursor = state->interpreter ? walk_read_u64(walk, state->interpreter + layout->interpreter_threads) : 0;
    } else if (!python_adopt_thread(walk, state->cursor)) {
        state->cursor = walk_read_u64(walk, state->cursor + layout->thread_next);
    }
    return 0;
}

// Looks at one frame on the way down to the next entry frame.
WALK_FUNCTION int python_search_entry(struct walk *walk) {
    WALK_REQUIRE(walk);
    struct python_state *state = &walk->state.python;
    if (state->cursor == 0 || ++state->steps > WALK_MAX_FRAMES * 8 || !python_read_frame(walk, state->cursor)) {
        state->frame = state->cursor = state->older_frame;
        state->older_frame = state->steps = 0;
        state->phase = state->frame ? PYTHON_SEARCH_ENTRY : PYTHON_DONE;
        return 0;
    }
    uint64_t previous = python_word(state, walk->process.layout.python.frame_previous);
    if (python_is_entry_frame(walk)) {
        state->anchor = state->cursor;
        state->boundary = previous;
        state->older_frame = 0;
        state->phase = PYTHON_AWAIT_LOOP;
    }
    state->cursor = previous;
    return 0;
}

WALK_INLINE bool python_frame_holds(const struct walk *walk, uint64_t address) {
    const struct unwind_rule *rule = &walk->code.rule;
    if (rule->kind != UNWIND_OFFSET || (rule->reg != WALK_RSP && rule->reg != WALK_RBP))
        return false;
    uint64_t cfa = (rule->reg == WALK_RSP ? walk->sp : walk->fp) + (uint64_t)(int64_t)rule->offset;
    return address >= walk->sp && address < cfa;
}

// To 3.10. A call that is interrupted before it links its frame in, or after it unlinks it, takes its caller's frame.
// That shows only at the outermost call, which then has none left, and all the frames are moved up by one call.
WALK_FUNCTION int python_count_off(struct walk *walk) {
    WALK_REQUIRE(walk);
    struct python_state *state = &walk->state.python;
    if (state->frame != 0) {
        if (walk->frame_count == 0)
            state->leaf_pc = walk->pc;
        return python_emit_frame(walk) ? WALK_UNWIND : walk_stop(walk, WALK_END_RUNTIME_STATE);
    }
    state->phase = state->leaf_pc ? PYTHON_SHIFT : PYTHON_DONE;
    state->carried = (struct walk_frame){.address = state->leaf_pc, .type = WALK_FRAME_NATIVE};
    state->steps = 0;
    return state->leaf_pc ? WALK_AGAIN : WALK_AS_NATIVE;
}

WALK_FUNCTION int python_shift(struct walk *walk) {
    WALK_REQUIRE(walk);
    struct python_state *state = &walk->state.python;
    struct walk_frame carried = state->carried;
    if (state->steps >= walk->frame_count) {
        *walk_emit(walk, WALK_FRAME_PYTHON, 0, 0) = carried;
        state->phase = PYTHON_DONE;
        return WALK_UNWIND;
    }
    struct walk_frame *frame = &walk->frames[walk_bounded(state->steps++, WALK_MAX_FRAMES)];
    if (frame->type == WALK_FRAME_PYTHON) {
        state->carried = *frame;
        *frame = carried;
    }
    return WALK_AGAIN;
}

WALK_INLINE int python_await_loop(struct walk *walk) {
    const struct python_layout *layout = &walk->process.layout.python;
    struct python_state *state = &walk->state.python;
    if (layout->scheme == PYTHON_FRAME_PER_CALL)
        return python_count_off(walk);
    if (!python_frame_holds(walk, state->anchor))
        return WALK_AS_NATIVE;
    if (layout->scheme == PYTHON_CFRAMES) {
        state->anchor = walk_stack_word(walk, state->anchor + layout->cframe_previous);
        // All but the oldest _PyCFrame are on the stack, and the window will pass over them anyway.
        uint64_t address = state->anchor + layout->cframe_frame;
        bool is_near = address - walk->sp < WALK_WINDOW_SIZE;
        state->boundary = is_near ? walk_stack_word(walk, address) : walk_read_u64(walk, address);
    }
    state->first_emitted = walk->frame_count;
    state->steps = 0;
    state->phase = PYTHON_EMIT;
    return PYTHON_CONTINUE;
}

// Emits some of the frames that the call under the cursor runs. If they do not lead to its caller's, the call is
// still setting itself up, and it stays a native frame.
WALK_FUNCTION int python_emit(struct walk *walk) {
    WALK_REQUIRE(walk);
    struct python_state *state = &walk->state.python;
    bool is_sound = true;
    for (int i = 0; i < PYTHON_FRAMES_AT_ONCE && is_sound && state->frame != state->boundary; i++)
        is_sound = state->frame != 0 && python_emit_frame(walk);
    if (is_sound && state->frame != state->boundary)
        return WALK_AGAIN;
    if (!is_sound)
        walk->frame_count = state->first_emitted;
    state->frame = state->cursor = state->boundary;
    state->steps = 0;
    if (state->frame == 0)
        state->phase = PYTHON_DONE;
    else
        state->phase = walk->process.layout.python.scheme == PYTHON_CFRAMES ? PYTHON_AWAIT_LOOP : PYTHON_SEARCH_ENTRY;
    return is_sound ? WALK_UNWIND : WALK_AS_NATIVE;
}

// Hand-written and generated code often cannot be unwound. The Python frames above it are known all the same, so
// they are emitted without the native frames between them, and the stack is marked as truncated.
WALK_FUNCTION int python_pass_foreign_code(struct walk *walk) {
    WALK_REQUIRE(walk);
    bool in_file = walk->code.kind == WALK_CODE_FILE;
    walk_emit(walk, in_file ? WALK_FRAME_NATIVE : WALK_FRAME_JIT, walk->pc, 0);
    int action = in_file ? native_step(walk) : walk_by_frame_pointer(walk);
    if (action != WALK_STOP || walk->end == WALK_END_COMPLETE)
        return action;
    walk->state.python.lost_with = walk->end + 1;
    return WALK_AGAIN;
}

WALK_INLINE int python_emit_rest(struct walk *walk) {
    struct python_state *state = &walk->state.python;
    if (state->phase != PYTHON_DONE && state->frame != 0 && python_emit_frame(walk))
        return WALK_AGAIN;
    return walk_stop(walk, (enum walk_end)(state->lost_with - 1));
}

// Whether python_step() would leave the frame under the cursor, which has a plain rule, as a native one.
WALK_INLINE bool python_passes(const struct walk *walk) {
    const struct python_state *state = &walk->state.python;
    if (state->phase == PYTHON_DONE || (uint32_t)walk->range >= walk->process.range_count - 1)
        return true;
    return state->phase == PYTHON_AWAIT_LOOP && walk->process.layout.python.scheme != PYTHON_FRAME_PER_CALL &&
           !python_frame_holds(walk, state->anchor);
}

// Returns an enum walk_action.
WALK_FUNCTION int python_step(struct walk *walk) {
    WALK_REQUIRE(walk);
    struct python_state *state = &walk->state.python;
    if (walk->is_late)
        return WALK_AS_NATIVE;
    if (!state->lost_with) {
        if (state->phase == PYTHON_DONE || walk->code.kind == WALK_CODE_UNKNOWN)
            return WALK_AS_NATIVE;
        if (walk->code.rule.kind == UNWIND_NONE || walk->code.rule.kind == UNWIND_UNSUPPORTED)
            return python_pass_foreign_code(walk);
        if ((uint32_t)walk->range >= walk->process.range_count - 1)
            return WALK_AS_NATIVE;
    }
    if (state->phase == PYTHON_START)
        python_start(walk);
    if (state->phase == PYTHON_SEARCH_THREAD)
        python_search_thread(walk);
    if (state->phase == PYTHON_SEARCH_THREAD)
        return WALK_AGAIN;
    if (state->lost_with)
        return python_emit_rest(walk);
    if (state->phase == PYTHON_SEARCH_ENTRY)
        python_search_entry(walk);

    int action = state->phase == PYTHON_AWAIT_LOOP ? python_await_loop(walk) : PYTHON_CONTINUE;
    if (action != PYTHON_CONTINUE)
        return action;
    if (state->phase == PYTHON_EMIT)
        return python_emit(walk);
    if (state->phase == PYTHON_SHIFT)
        return python_shift(walk);
    return state->phase == PYTHON_DONE ? WALK_AS_NATIVE : WALK_AGAIN;
}
