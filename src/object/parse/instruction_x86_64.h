// What one machine instruction does to the stack frame, and where control goes next.
#pragma once

#include "object/parse/unwind_builder.h"

enum {
    DEPTH_UNKNOWN = INT32_MIN
};

// A function's frame just before some instruction. Depths count bytes below the return address.
struct frame_shape {
    int32_t sp_depth;
    int32_t fp_depth;
    int8_t fp_slot, bx_slot; // as in an unwind rule
    bool is_outermost;
    bool follows_system_call;
    bool breaks_abi; // it has changed a register of its caller's without saving it
};

#define FRAME_AT_ENTRY ((struct frame_shape){.fp_depth = DEPTH_UNKNOWN})

enum flow {
    FLOW_NEXT,
    FLOW_PADDING,
    FLOW_CALL,
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP,
    FLOW_RETURN,
    FLOW_TRAP,
    FLOW_INVALID,
};

struct instruction {
    uint8_t length;
    enum flow flow;
    int64_t distance; // from its end to its target, if `has_target`
    bool has_target;
};

// Decodes what `code` starts with. With a `frame`, it also applies the instruction to it, which is slower.
struct instruction instruction_decode(struct str code, struct frame_shape *frame);

// Whether `code` starts as only a function does.
bool looks_like_prologue(struct str code);
bool is_signal_return(struct str code);

struct unwind_rule frame_shape_rule(struct frame_shape frame);
