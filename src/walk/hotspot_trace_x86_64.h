// Follows a few instructions of generated code, to learn where the stack pointer stands in its frame.
//
// HotSpot records one frame size for a method, but prologues, epilogues, GC barriers and stubs all move the stack
// pointer. Code leaves the stack equally deep on every path, so any one path onward from a pc tells the depth there.
// Encodings are from Intel's Software Developer's Manual, volume 2, chapter 2 and appendix A.
#pragma once

#include "walk/hotspot_blob.h"

#define HOTSPOT_TRACE_LENGTH 40

enum hotspot_trace_end {
    HOTSPOT_TRACE_UNKNOWN, // a jump, an unknown instruction or the limit
    HOTSPOT_TRACE_GOES_ON,
    HOTSPOT_TRACE_RETURNS, // the return address is `depth` above the stack pointer
    HOTSPOT_TRACE_LEAVES,  // rbp points at the frame
};

// Bit N of word W is about the one-byte opcode 64 * W + N.
WALK_INLINE bool hotspot_opcode_in(uint64_t opcode, uint64_t word0, uint64_t word1, uint64_t word2, uint64_t word3) {
    uint64_t word = opcode < 128 ? (opcode < 64 ? word0 : word1) : (opcode < 192 ? word2 : word3);
    return word >> (opcode & 63) & 1;
}

// The length of a ModRM byte with its SIB byte and displacement. `bytes` starts with it.
WALK_INLINE uint64_t hotspot_operand_length(uint64_t bytes) {
    uint64_t mode = bytes >> 6 & 3;
    if (mode == 3)
        return 1;
    bool has_sib = (bytes & 7) == 4;
    uint64_t base = has_sib ? bytes >> 8 & 7 : bytes & 7;
    uint64_t displacement = mode == 1 ? 1 : (mode == 2 || base == 5) ? 4 : 0;
    return 1 + has_sib + displacement;
}

// The length from the opcode on, in the one-byte map.
WALK_INLINE uint64_t hotspot_plain_length(uint64_t bytes, uint64_t is_wide, uint64_t is_narrow) {
    uint64_t opcode = bytes & 0xff;
    uint64_t length = 1;
    bool is_test = (opcode & 0xfe) == 0xf6 && (bytes >> 11 & 6) == 0; // alone in its group, it has an immediate
    if (hotspot_opcode_in(opcode, 0x0f0f0f0f0f0f0f0f, 0x00000a0800000000, 0x000000000000ffff, 0xc0c00000ff0f00c3))
        length += hotspot_operand_length(bytes >> 8);
    if ((opcode & 0xf8) == 0xb8 && is_wide)
        return length + 8;
    if (hotspot_opcode_in(opcode, 0x1010101010101010, 0xffff0c0000000000, 0x00ff010000000009, 0x0000080f00000043) ||
        (is_test && opcode == 0xf6))
        return length + 1;
    if (hotspot_opcode_in(opcode, 0x2020202020202020, 0x0000030000000000, 0xff00020000000002, 0x0000030000000080) ||
        is_test)
        return length + (is_narrow ? 2 : 4);
    return length;
}

// The same in map 1 (0F), 2 (0F 38) or 3 (0F 3A).
WALK_FUNCTION uint64_t hotspot_mapped_length(uint64_t bytes, uint64_t map) {
    uint64_t opcode = bytes & 0xff;
    if (map != 1)
        return 1 + hotspot_operand_length(bytes >> 8) + (map == 3);
    if ((opcode & 0xf0) == 0x80) // jcc rel32
        return 5;
    if (hotspot_opcode_in(opcode, 0x0002000000000820, 0x0080000000000000, 0x0000000400000000, 0x000000000000ff00))
        return 1; // syscall, ud2, rdtsc, vzeroupper, cpuid, bswap
    bool has_immediate = hotspot_opcode_in(opcode, 0, 0x000f000000000000, 0x0400101000000000, 0x0000000000000074);
    return 1 + hotspot_operand_length(bytes >> 8) + has_immediate;
}

// The length of the instruction at `offset` in the state's buffer.
WALK_INLINE uint64_t hotspot_instruction_length(struct walk *walk, uint64_t offset) {
    uint64_t bytes = hotspot_bytes(walk, offset);
    uint64_t length = 0;
    uint64_t is_narrow = 0;
    uint64_t is_wide = 0;
    for (; length < 4; length++, bytes >>= 8) {
        uint64_t byte = bytes & 0xff;
        if (!hotspot_opcode_in(byte, 0x4000400000000000, 0x000000f00000ffff, 0, 0x000d000000000000))
            break; // not a legacy or REX prefix
        is_narrow |= byte == 0x66;
        is_wide = (byte & 0xf8) == 0x48;
    }
    bytes = hotspot_bytes(walk, offset + length);
    switch (bytes & 0xff) {
    case 0x0f:
        if ((bytes & 0xfd00) == 0x3800)
            return length + 2 + hotspot_mapped_length(bytes >> 16, bytes & 0x200 ? 3 : 2);
        return length + 1 + hotspot_mapped_length(bytes >> 8, 1);
    case 0xc5: // two-byte VEX
        return length + 2 + hotspot_mapped_length(bytes >> 16, 1);
    case 0xc4: // three-byte VEX
        return length + 3 + hotspot_mapped_length(bytes >> 24, bytes >> 8 & 31);
    case 0x62: // EVEX
        return length + 4 + hotspot_mapped_length(bytes >> 32, bytes >> 8 & 7);
    default:
        return length + hotspot_plain_length(bytes, is_wide, is_narrow);
    }
}

// The bytes that the instruction at the start of `bytes` takes off the stack, for those that HotSpot emits.
WALK_INLINE int hotspot_bytes_popped(uint64_t bytes) {
    switch (bytes & 0xffffff) {
    case 0xc48348: // add rsp, imm8
        return (int8_t)(bytes >> 24);
    case 0xc48148: // add rsp, imm32
        return (int16_t)(bytes >> 24);
    case 0xec8348: // sub rsp, imm8
        return -(int8_t)(bytes >> 24);
    case 0xec8148: // sub rsp, imm32
        return -(int16_t)(bytes >> 24);
    default:
        break;
    }
    if ((bytes & 0xf0) == 0x40)
        bytes >>= 8;
    if ((bytes & 0xf8) == 0x50 || (bytes & 0xfd) == 0x68 || (bytes & 0xff) == 0x9c || (bytes & 0x38ff) == 0x30ff)
        return -8; // push of a register, an immediate, the flags or memory
    if ((bytes & 0xf8) == 0x58 || (bytes & 0xff) == 0x9d || (bytes & 0xff) == 0x8f)
        return 8;
    return 0;
}

// Whether the instruction ends the path, and how.
WALK_INLINE int hotspot_path_end(uint64_t bytes) {
    uint64_t opcode = bytes & 0xff;
    uint64_t after_rex = (bytes & 0xf0) == 0x40 ? bytes >> 8 : bytes;
    if (opcode == 0xc3 || opcode == 0x55) // ret, or the `push rbp` that starts a frame
        return HOTSPOT_TRACE_RETURNS;
    if (opcode == 0xc9)
        return HOTSPOT_TRACE_LEAVES;
    bool jumps = opcode == 0xe9 || opcode == 0xeb || (after_rex & 0x38ff) == 0x20ff;
    bool halts = opcode == 0xf4 || opcode == 0xcc || (bytes & 0xffff) == 0x0b0f;
    bool loads_sp = (bytes & 0x38f9fc) == 0x208948 && (bytes & 0xff00) != 0x8900; // mov or lea into rsp
    bool aligns_sp = (bytes & 0xfffdff) == 0xe48148;
    return jumps || halts || loads_sp || aligns_sp ? HOTSPOT_TRACE_UNKNOWN : HOTSPOT_TRACE_GOES_ON;
}

WALK_FUNCTION int hotspot_trace_instruction(struct walk *walk) {
    WALK_REQUIRE(walk);
    struct hotspot_trace *trace = &walk->state.hotspot.trace;
    if (trace->offset > HOTSPOT_CODE_WINDOW - 16)
        return HOTSPOT_TRACE_UNKNOWN;
    uint64_t bytes = hotspot_bytes(walk, trace->offset);
    // Counted an instruction late, so that a trace cut off inside an epilogue does not take it for a barrier's end.
    if (trace->depth > trace->highest && (bytes & 0xff) != 0x5d && !trace->pops_fp)
        trace->highest = trace->depth;
    if (trace->follows_jumps) {
        // Calls into the VM branch around an alignment of the stack, and then jump a few bytes ahead.
        if ((bytes & 0xffffffc0ff) == 0xe9 || (bytes & 0xc0ff) == 0xeb) {
            trace->offset += (uint16_t)((bytes & 2 ? 2 : 5) + (bytes >> 8 & 0xff));
            return HOTSPOT_TRACE_GOES_ON;
        }
        int end = hotspot_path_end(bytes);
        if (end != HOTSPOT_TRACE_GOES_ON)
            return end;
    }
    if ((bytes & 0xff) == 0x5d) {
        trace->pops_fp = true;
        trace->fp_slot = trace->depth;
    }
    trace->depth += hotspot_bytes_popped(bytes);
    trace->offset += (uint16_t)hotspot_instruction_length(walk, trace->offset);
    return HOTSPOT_TRACE_GOES_ON;
}

// Follows the code from the cursor's pc and leaves the outcome in the state's `trace`. With `until`, an address,
// it goes straight through to there and returns HOTSPOT_TRACE_GOES_ON on arrival.
WALK_FUNCTION int hotspot_trace(struct walk *walk, uint64_t until) {
    WALK_REQUIRE(walk);
    struct hotspot_state *state = &walk->state.hotspot;
    state->trace = (struct hotspot_trace){.follows_jumps = until == 0};
    if (!walk_read(walk, walk->pc, state->bytes, HOTSPOT_CODE_WINDOW))
        return HOTSPOT_TRACE_UNKNOWN;
    for (int i = 0; i < HOTSPOT_TRACE_LENGTH; i++) {
        int end = hotspot_trace_instruction(walk);
        if (end != HOTSPOT_TRACE_GOES_ON || walk->pc + state->trace.offset == until)
            return end;
    }
    return HOTSPOT_TRACE_UNKNOWN;
}

// Where the call before `return_address` goes, 1 if it is some other kind of call, or 0 if there is no call.
WALK_FUNCTION uint64_t hotspot_call_target(struct walk *walk, uint64_t return_address) {
    WALK_REQUIRE(walk);
    uint64_t before = walk_read_u64(walk, return_address - 8);
    if (before >> 40 == 0xd2ff41) // mov r10, imm64; call r10
        return walk_read_u64(walk, return_address - 11);
    if ((before >> 24 & 0xff) == 0xe8)
        return return_address + (uint64_t)(int32_t)(before >> 32);
    bool by_register = (before >> 48 & 0xf8ff) == 0xd0ff;
    bool by_memory = (before >> 48 & 0xf8ff) == 0x10ff || (before >> 40 & 0xf8ff) == 0x50ff ||
                     (before >> 16 & 0xf8ff) == 0x90ff || (before >> 16 & 0xffff) == 0x15ff;
    return by_register || by_memory;
}
