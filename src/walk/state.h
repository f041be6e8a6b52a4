// One walk in progress, and everything that a step may do with it.
//
// Steps compile both natively and to BPF. To pass the kernel's verifier, a step:
// - has no long loops. It emits a frame, saves its place in `walk->state` and returns WALK_AGAIN. Loops with
//   a small constant bound (32 or so) are fine, most of all when their body is one WALK_FUNCTION call;
// - is cut into WALK_FUNCTIONs, each verified once, where a WALK_INLINE is verified again on every path to it.
//   A WALK_FUNCTION returns an integer and takes at most five arguments: integers, or pointers to complete
//   types (never void), each checked by WALK_REQUIRE;
// - makes call chains of at most six WALK_FUNCTIONs, counting itself, and walk_find_code() as two: Linux 6.1 allows
//   eight frames, and the driver has two. scripts/verify-on-kernel tries such a kernel;
// - keeps under 200 bytes of locals along a chain, and initialises them. Buffers belong in its state;
// - bounds each array index, with walk_bounded() or walk_wrapped(), right where it is used, and reads constant sizes;
// - uses no globals, constant tables, strings, function pointers, signed division or library calls.
#pragma once

#include "walk/frame.h"
#include "walk/process.h"
#include "walk/registers_x86_64.h"
#include "walk/rule.h"

#define WALK_INLINE static inline __attribute__((always_inline, unused))
#ifdef __bpf__
#define WALK_FUNCTION __attribute__((noinline))
#else
#define WALK_FUNCTION static __attribute__((unused))
#endif

// The verifier assumes that a WALK_FUNCTION's pointers may be null.
#define WALK_REQUIRE(pointer) \
    do {                      \
        if (!(pointer))       \
            return 0;         \
    } while (0)

// What a step tells the driver.
enum walk_action {
    WALK_STOP,      // the walk is over: see walk_stop()
    WALK_NEXT,      // the cursor now stands on the caller: see walk_to_caller()
    WALK_AGAIN,     // call the step again for this frame
    WALK_AS_NATIVE, // emit this frame as a native one and unwind it by `walk->code`
    WALK_UNWIND,    // the same without emitting it, because the step's frames replace it
};

#define WALK_WINDOW_SIZE 1024
#define WALK_NO_WINDOW 8 // no window starts here
#define WALK_NO_RANGE (-1)

struct walk_source;

struct walk {
    // The cursor: the frame being looked at.
    uint64_t pc;
    uint64_t sp;
    uint64_t fp; // zero when lost
    uint64_t bx; // or where it is saved, if `bx_is_saved`
    uint8_t bx_is_saved;
    uint8_t is_return; // `pc` is a return address. If not, the frame was interrupted and `registers` are its own
    uint8_t is_repeat; // the step returned WALK_AGAIN last time
    uint8_t is_late;   // the thread has run on since the sample: only the stack is as it was
    int32_t range;     // which of the process's ranges holds the pc, or WALK_NO_RANGE
    struct walk_code code;

    uint32_t end; // enum walk_end
    uint32_t frame_count;
    uint32_t tid; // as the process itself sees it
    struct walk_registers registers;
    struct walk_process process;
    union {
        struct python_state python;
        struct v8_state v8;
        struct hotspot_state hotspot;
        uint64_t alignment;
    } state;
    struct go_state go;

    // The rest belongs to the seams.
    union {
        const struct walk_source *source;
        uint32_t job;
    };
    uint64_t window_start;
    uint64_t window[WALK_WINDOW_SIZE / 8];
    struct walk_frame frames[WALK_MAX_FRAMES];
};

// The seams, which each build of the walker defines.

// Reads the target's memory: all `size` bytes, or it returns false.
WALK_INLINE bool walk_read(struct walk *walk, uint64_t address, void *buffer, uint32_t size);
// Fills `code` for the instruction at `address`, and returns its kind.
WALK_FUNCTION int walk_find_code(struct walk *walk, uint64_t address, struct walk_code *code);

// `index` if it is below `limit`, a constant, and otherwise 0, in a way that the verifier can follow.
WALK_INLINE uint64_t walk_bounded(uint64_t index, uint64_t limit) {
    __asm__ volatile("" : "+r"(index));
    if (index >= limit)
        index = 0;
    __asm__ volatile("" : "+r"(index));
    return index;
}

// The same for a `limit` that is a power of two. It has no branch, so it leaves the verifier one path and not two.
WALK_INLINE uint64_t walk_wrapped(uint64_t index, uint64_t limit) {
    __asm__ volatile("" : "+r"(index));
    index &= limit - 1;
    __asm__ volatile("" : "+r"(index));
    return index;
}

// These three give 0 for memory that cannot be read.
WALK_INLINE uint64_t walk_read_u64(struct walk *walk, uint64_t address) {
    uint64_t value = 0;
    return walk_read(walk, address, &value, sizeof value) ? value : 0;
}

WALK_INLINE uint32_t walk_read_u32(struct walk *walk, uint64_t address) {
    uint32_t value = 0;
    return walk_read(walk, address, &value, sizeof value) ? value : 0;
}

WALK_INLINE uint8_t walk_read_u8(struct walk *walk, uint64_t address) {
    uint8_t value = 0;
    return walk_read(walk, address, &value, sizeof value) ? value : 0;
}

// Reads a word that is outside the window, and moves the window there.
WALK_FUNCTION int walk_move_window(struct walk *walk, uint64_t address, uint64_t *value) {
    WALK_REQUIRE(walk);
    WALK_REQUIRE(value);
    uint64_t start = address & ~(uint64_t)(WALK_WINDOW_SIZE - 1);
    walk->window_start = WALK_NO_WINDOW;
    // A copy of a stack may begin or end inside the window.
    if (address % 8 != 0 || !walk_read(walk, start, walk->window, WALK_WINDOW_SIZE))
        return walk_read(walk, address, value, sizeof *value);
    walk->window_start = start;
    *value = walk->window[address / 8 % (WALK_WINDOW_SIZE / 8)];
    return true;
}

// Reads a word of the stack, through a window that makes its neighbours nearly free.
WALK_INLINE bool walk_read_stack(struct walk *walk, uint64_t address, uint64_t *value) {
    if ((address & ~(uint64_t)(WALK_WINDOW_SIZE - 8)) != walk->window_start)
        return walk_move_window(walk, address, value);
    *value = walk->window[address / 8 % (WALK_WINDOW_SIZE / 8)];
    return true;
}

// The same, giving 0 for a word that cannot be read.
WALK_INLINE uint64_t walk_stack_word(struct walk *walk, uint64_t address) {
    uint64_t value = 0;
    return walk_read_stack(walk, address, &value) ? value : 0;
}

// Whether `walk->registers.general[reg]` belongs to the frame under the cursor.
WALK_INLINE bool walk_has_register(const struct walk *walk, uint32_t reg) {
    return !walk->is_return && !(walk->registers.missing >> reg & 1);
}

// Adds a frame and returns it, for `variant` and `extra` to be set. When the stack is full the last frame is
// overwritten; the driver then drops it and ends the walk.
WALK_INLINE struct walk_frame *walk_emit(struct walk *walk, enum walk_frame_type type, uint64_t address,
                                         uint64_t detail) {
    uint32_t count = walk->frame_count < WALK_MAX_FRAMES ? walk->frame_count + 1 : WALK_MAX_FRAMES;
    struct walk_frame *frame = &walk->frames[walk_bounded(count - 1, WALK_MAX_FRAMES)];
    walk->frame_count = count;
    frame->address = address;
    frame->detail = detail;
    frame->extra = 0;
    frame->variant = 0;
    frame->type = (uint8_t)type;
    frame->is_return = walk->is_return;
    return frame;
}

WALK_INLINE enum walk_action walk_stop(struct walk *walk, enum walk_end end) {
    walk->end = end;
    return WALK_STOP;
}

// Moves the cursor to a caller. It may lie on another stack, so checking for progress is up to the step.
WALK_INLINE enum walk_action walk_to_caller(struct walk *walk, uint64_t return_address, uint64_t sp, uint64_t fp) {
    walk->pc = return_address;
    walk->sp = sp;
    walk->fp = fp;
    walk->is_return = true;
    return WALK_NEXT;
}

// Moves the cursor to the caller of a frame that began with `push rbp; mov rbp, rsp`.
WALK_FUNCTION int walk_by_frame_pointer(struct walk *walk) {
    WALK_REQUIRE(walk);
    const uint64_t largest_frame = 16 << 20;
    uint64_t fp = walk->fp;
    uint64_t return_address = 0;
    if (fp - walk->sp > largest_frame || fp % 8 != 0)
        return walk_stop(walk, WALK_END_NO_FRAME_POINTER);
    if (!walk_read_stack(walk, fp + 8, &return_address))
        return walk_stop(walk, WALK_END_UNREADABLE);
    return walk_to_caller(walk, return_address, fp + 16, walk_stack_word(walk, fp));
}
