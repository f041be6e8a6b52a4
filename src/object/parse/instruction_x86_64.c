#include "object/parse/instruction_x86_64.h"

#include <Zydis/Zydis.h>

enum {
    MAX_DEPTH = 1 << 28
};

static int32_t deeper(int32_t depth, int64_t bytes) {
    bool is_known = depth != DEPTH_UNKNOWN && bytes > -MAX_DEPTH && bytes < MAX_DEPTH && depth + bytes < MAX_DEPTH &&
                    depth + bytes > -MAX_DEPTH;
    return is_known ? (int32_t)(depth + bytes) : DEPTH_UNKNOWN;
}

static ZydisRegister register_of(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER
               ? ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value)
               : ZYDIS_REGISTER_NONE;
}

// The slot that the stack pointer is on.
static int8_t top_slot(const struct frame_shape *frame) {
    bool fits = frame->sp_depth > 0 && frame->sp_depth < 1000 && frame->sp_depth % 8 == 0;
    return (int8_t)(fits ? -(frame->sp_depth + 8) / 8 : UNWIND_SLOT_LOST);
}

static void push(struct frame_shape *frame, ZydisRegister source) {
    frame->sp_depth = deeper(frame->sp_depth, 8);
    if (source == ZYDIS_REGISTER_RBP && frame->fp_slot == UNWIND_SLOT_SAME)
        frame->fp_slot = top_slot(frame);
    if (source == ZYDIS_REGISTER_RBX && frame->bx_slot == UNWIND_SLOT_SAME)
        frame->bx_slot = top_slot(frame);
}

static void pop(struct frame_shape *frame, ZydisRegister target) {
    if (target == ZYDIS_REGISTER_RBP) {
        frame->fp_depth = DEPTH_UNKNOWN;
        if (frame->fp_slot == top_slot(frame))
            frame->fp_slot = UNWIND_SLOT_SAME;
    }
    if (target == ZYDIS_REGISTER_RBX && frame->bx_slot == top_slot(frame))
        frame->bx_slot = UNWIND_SLOT_SAME;
    frame->sp_depth = target == ZYDIS_REGISTER_RSP ? DEPTH_UNKNOWN : deeper(frame->sp_depth, -8);
}

static int32_t depth_in(const struct frame_shape *frame, ZydisRegister reg) {
    return reg == ZYDIS_REGISTER_RSP ? frame->sp_depth : reg == ZYDIS_REGISTER_RBP ? frame->fp_depth : DEPTH_UNKNOWN;
}

// The depth of the address that an instruction leaves in its first operand.
static int32_t resulting_depth(const struct frame_shape *frame, ZydisMnemonic mnemonic,
                               const ZydisDecodedOperand *operands) {
    const ZydisDecodedOperand *source = &operands[1];
    if (operands[0].size != 64)
        return DEPTH_UNKNOWN;
    if (mnemonic == ZYDIS_MNEMONIC_MOV)
        return depth_in(frame, register_of(source));
    if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.index == ZYDIS_REGISTER_NONE)
        return deeper(depth_in(frame, source->mem.base), -source->mem.disp.value);
    if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
        (mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_ADD))
        return deeper(depth_in(frame, register_of(operands)),
                      mnemonic == ZYDIS_MNEMONIC_SUB ? source->imm.value.s : -source->imm.value.s);
    return DEPTH_UNKNOWN;
}

static void apply_write(struct frame_shape *frame, ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands) {
    ZydisRegister target = operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? register_of(operands) : 0;
    if (target == ZYDIS_REGISTER_RSP)
        frame->sp_depth = resulting_depth(frame, mnemonic, operands);
    frame->breaks_abi |= target == ZYDIS_REGISTER_RBX && frame->bx_slot == UNWIND_SLOT_SAME;
    if (target != ZYDIS_REGISTER_RBP)
        return;
    frame->fp_depth = resulting_depth(frame, mnemonic, operands);
    if (frame->fp_slot == UNWIND_SLOT_SAME) {
        // The ABI has a thread's first frame, which starts inside clone(), mark itself by clearing rbp.
        frame->breaks_abi = true;
        frame->is_outermost |= frame->follows_system_call && mnemonic == ZYDIS_MNEMONIC_XOR &&
                               register_of(&operands[1]) == ZYDIS_REGISTER_RBP;
        frame->fp_slot = UNWIND_SLOT_LOST;
    }
}

static void apply(struct frame_shape *frame, ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands) {
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
        push(frame, register_of(operands));
    } else if (mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_POPFQ) {
        pop(frame, register_of(operands));
    } else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        frame->sp_depth = frame->fp_depth;
        frame->bx_slot = UNWIND_SLOT_SAME;
        pop(frame, ZYDIS_REGISTER_RBP);
    } else if (mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
        frame->follows_system_call = true;
    } else {
        apply_write(frame, mnemonic, operands);
    }
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded) {
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return FLOW_PADDING;
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return decoded->raw.imm[0].is_relative ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_INT3:
        return FLOW_TRAP;
    default:
        return decoded->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_NEXT;
    }
}

struct instruction instruction_decode(struct str code, struct frame_shape *frame) {
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, !frame);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, code.data, code.length, &decoded)))
        return (struct instruction){.length = 1, .flow = FLOW_INVALID};
    struct instruction instruction = {decoded.length, flow_of(&decoded), decoded.raw.imm[0].value.s,
                                      decoded.raw.imm[0].is_relative};
    if (frame && instruction.flow == FLOW_NEXT) {
        ZydisDecodedOperand operands[2] = {0};
        ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands, MIN(decoded.operand_count_visible, 2));
        apply(frame, decoded.mnemonic, operands);
    }
    return instruction;
}

bool looks_like_prologue(struct str code) {
    // endbr64, and pushes of rbx, rbp and r12 to r15.
    static const char *const starts[] = {"\xf3\x0f\x1e\xfa", "\x53",     "\x55",    "\x41\x54",
                                         "\x41\x55",         "\x41\x56", "\x41\x57"};
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        if (str_starts_with(code, starts[i]))
            return true;
    }
    return false;
}

bool is_signal_return(struct str code) {
    const struct str sigreturn = STR("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"); // mov $15, %rax; syscall
    return str_equal(str_head(code, sigreturn.length), sigreturn);
}

struct unwind_rule frame_shape_rule(struct frame_shape frame) {
    if (frame.is_outermost)
        return (struct unwind_rule){.kind = UNWIND_OUTERMOST};
    // A true frame pointer stays right where paths with different depths meet.
    bool has_frame_pointer = frame.fp_depth == 8 && frame.fp_slot == -2;
    if (frame.sp_depth >= 0 && !has_frame_pointer)
        return (struct unwind_rule){{frame.sp_depth + 8}, UNWIND_OFFSET, WALK_RSP, frame.fp_slot, frame.bx_slot};
    if (frame.fp_depth != DEPTH_UNKNOWN)
        return (struct unwind_rule){{frame.fp_depth + 8}, UNWIND_OFFSET, WALK_RBP, frame.fp_slot, frame.bx_slot};
    return (struct unwind_rule){.kind = UNWIND_UNSUPPORTED};
}
