// The walk itself: gives each frame to the step that knows it.
//
// The includer defines the seams of state.h, calls walk_begin(), then walk_advance() until it returns false or
// WALK_MAX_ADVANCES times, then walk_finish(). A BPF program holds only the steps of the runtime that it
// names in WALK_ONLY_RUNTIME.
#pragma once

#include "walk/native_x86_64.h"

#include "walk/go.h"
#if !defined(WALK_ONLY_RUNTIME) || defined(WALK_WITH_PYTHON)
#include "walk/python.h"
#define WALK_WITH_PYTHON 1
#endif
#if !defined(WALK_ONLY_RUNTIME) || defined(WALK_WITH_V8)
#include "walk/v8.h"
#define WALK_WITH_V8 1
#endif
#if !defined(WALK_ONLY_RUNTIME) || defined(WALK_WITH_HOTSPOT)
#include "walk/hotspot.h"
#define WALK_WITH_HOTSPOT 1
#endif

#define WALK_STEPS_AT_ONCE 4
#define WALK_MAX_ADVANCES (16 * WALK_MAX_FRAMES / WALK_STEPS_AT_ONCE)

// One more seam: walk_find_code() for the cursor's pc, into `walk->code`.
WALK_INLINE void walk_locate(struct walk *walk);

// `registers`, `process`, `tid` and `is_late` are set already.
WALK_INLINE void walk_begin(struct walk *walk) {
    native_load_registers(walk);
    walk->is_repeat = false;
    walk->end = WALK_END_TOO_DEEP;
    walk->frame_count = 0;
    walk->window_start = WALK_NO_WINDOW;
    // Word by word, since BPF has no memset for large sizes.
    volatile uint64_t *state = (uint64_t *)&walk->state;
    if (walk->process.runtime != WALK_RUNTIME_NONE) {
        for (uint32_t i = 0; i < sizeof walk->state / 8; i++)
            state[i] = 0;
    }
    __builtin_memset(&walk->go, 0, sizeof walk->go);
}

WALK_FUNCTION int walk_find_range(struct walk *walk, uint64_t address) {
    WALK_REQUIRE(walk);
    for (uint32_t i = 0; i < WALK_MAX_RANGES && i < walk->process.range_count; i++) {
        if (address >= walk->process.ranges[i].start && address < walk->process.ranges[i].end)
            return (int)i;
    }
    return WALK_NO_RANGE;
}

// The first range is the commonest, and is tried without a call.
WALK_INLINE int walk_range_of(struct walk *walk, uint64_t address) {
    const struct walk_process *process = &walk->process;
    if (process->range_count == 0)
        return WALK_NO_RANGE;
    if (address >= process->ranges[0].start && address < process->ranges[0].end)
        return 0;
    return process->range_count > 1 ? walk_find_range(walk, address) : WALK_NO_RANGE;
}

// Whether the runtime's step has nothing to say about a frame with a plain rule.
WALK_INLINE bool walk_runtime_passes(const struct walk *walk) {
#ifdef WALK_WITH_PYTHON
    if (walk->process.runtime == WALK_RUNTIME_PYTHON && python_passes(walk))
        return true;
#endif
    return walk->range == WALK_NO_RANGE;
}

WALK_INLINE int walk_runtime_step(struct walk *walk) {
    if (walk->code.rule.kind == UNWIND_GO)
        return go_step(walk);
#ifdef WALK_WITH_V8
    // V8's builtins are the code without unwind rows, in each of the copies that it maps.
    if (walk->process.runtime == WALK_RUNTIME_V8 && walk->code.kind != WALK_CODE_UNKNOWN &&
        walk->code.rule.kind == UNWIND_NONE)
        return v8_step(walk);
#endif
    if (walk->range == WALK_NO_RANGE && walk->code.kind != WALK_CODE_ANONYMOUS)
        return WALK_AS_NATIVE;
#ifdef WALK_WITH_PYTHON
    if (walk->process.runtime == WALK_RUNTIME_PYTHON)
        return python_step(walk);
#endif
#ifdef WALK_WITH_HOTSPOT
    if (walk->process.runtime == WALK_RUNTIME_HOTSPOT)
        return hotspot_step(walk);
#endif
    return WALK_AS_NATIVE;
}

WALK_INLINE int walk_native_frame(struct walk *walk, bool emit) {
    if (walk->code.kind == WALK_CODE_UNKNOWN)
        return walk_stop(walk, WALK_END_UNKNOWN_CODE);
    bool in_file = walk->code.kind == WALK_CODE_FILE;
    if (emit)
        walk_emit(walk, in_file ? WALK_FRAME_NATIVE : WALK_FRAME_JIT, walk->pc, 0);
    return in_file ? native_step(walk) : walk_by_frame_pointer(walk);
}

WALK_INLINE int walk_any_step(struct walk *walk) {
    int action = walk_runtime_step(walk);
    walk->is_repeat = action == WALK_AGAIN;
    if (action == WALK_AS_NATIVE || action == WALK_UNWIND)
        action = walk_native_frame(walk, action == WALK_AS_NATIVE);
    return action;
}

WALK_INLINE int walk_step(struct walk *walk) {
    if (!walk->is_repeat) {
        walk->range = walk_range_of(walk, walk->pc - walk->is_return);
        // A JVM's one range is its code cache, which has no rules. Looking would cost cache misses for every frame.
        if (walk->range == 0 && walk->process.runtime == WALK_RUNTIME_HOTSPOT)
            walk->code = (struct walk_code){.kind = WALK_CODE_ANONYMOUS};
        else
            walk_locate(walk);
    }
    if (walk->is_repeat || !native_rule_is_plain(&walk->code.rule) || !walk_runtime_passes(walk))
        return walk_any_step(walk);
    walk_emit(walk, WALK_FRAME_NATIVE, walk->pc, 0);
    return native_plain_step(walk);
}

// Takes a few steps, and returns whether there are more. A plain native frame costs no call, since a return in the
// kernel can cost more than the rest of a step, with the mitigations that some processors need.
WALK_INLINE bool walk_advance(struct walk *walk) {
#pragma GCC unroll 1
    for (int i = 0; i < WALK_STEPS_AT_ONCE; i++) {
        if (walk_step(walk) == WALK_STOP || walk->frame_count >= WALK_MAX_FRAMES)
            return false;
    }
    return true;
}

WALK_INLINE void walk_finish(struct walk *walk) {
    if (walk->frame_count >= WALK_MAX_FRAMES) {
        walk->frame_count = WALK_MAX_FRAMES - 1;
        walk->end = WALK_END_TOO_DEEP;
    }
    if (walk->end == WALK_END_UNKNOWN_CODE)
        native_save_registers(walk);
}
