#include "runtime/v8/tables.h"

#include "base/cursor.h"

struct v8_position v8_position_unpack(uint64_t bits) {
    const uint64_t is_external = 1; // a line of V8's own source
    int32_t offset = (int32_t)(bits >> 1 & 0x3fffffff) - 1;
    return (struct v8_position){bits & is_external ? -1 : offset, (int32_t)(bits >> 31 & 0xffff) - 1};
}

struct v8_position v8_position_at(struct str table, bool has_flags, int64_t code_offset) {
    struct cursor cursor = cursor_over(table.data, table.length);
    struct v8_position found = V8_NO_POSITION;
    int64_t offset = -1; // where a function's entry counts as being
    uint64_t bits = 0;
    for (bool is_first = true; cursor_left(&cursor); is_first = false) {
        offset += (uint32_t)cursor_varint(&cursor) >> (has_flags ? 2 : 1);
        bits += (uint64_t)cursor_zigzag(&cursor);
        if (cursor.failed || (offset > code_offset && !is_first))
            break;
        found = v8_position_unpack(bits);
    }
    return found;
}

// 0 if it is not a bytecode.
static size_t bytecode_length(struct str bytecode, struct str sizes) {
    // Wide, ExtraWide, DebugBreakWide and DebugBreakExtraWide come first.
    const uint8_t prefix_count = 4;
    struct cursor cursor = cursor_over(bytecode.data, bytecode.length);
    size_t bytecode_count = sizes.length / 3;
    size_t scale = 0;
    uint8_t opcode = cursor_u8(&cursor);
    if (opcode < prefix_count) {
        scale = 1 + opcode % 2;
        opcode = cursor_u8(&cursor);
    }
    if (cursor.failed || opcode >= bytecode_count)
        return 0;
    return (scale > 0) + (uint8_t)sizes.data[scale * bytecode_count + opcode];
}

// The table holds the length of the prologue's machine code, then that of each bytecode's.
int64_t v8_baseline_bytecode_offset(struct str table, struct str bytecode, struct str sizes, uint64_t code_offset) {
    struct cursor cursor = cursor_over(table.data, table.length);
    uint64_t code_end = cursor_varint(&cursor);
    if (code_offset < code_end)
        return -1;
    for (size_t offset = 0; cursor_left(&cursor);) {
        code_end += cursor_varint(&cursor);
        if (code_offset < code_end)
            return (int64_t)offset;
        size_t length = bytecode_length(str_skip(bytecode, offset), sizes);
        if (!length)
            break;
        offset += length;
    }
    return -1;
}

// src/maglev/maglev-safepoint-table.h, from V8 13 on.
struct v8_safepoint v8_maglev_safepoint(struct str safepoints, uint64_t return_offset) {
    struct cursor cursor = cursor_over(safepoints.data, safepoints.length);
    cursor_u32(&cursor); // stack slots
    uint32_t count = cursor_u32(&cursor);
    uint32_t sizes = cursor_u32(&cursor);
    cursor_u32(&cursor); // tagged slots
    bool has_exits = sizes & 1;
    size_t registers_size = sizes >> 1 & 7;
    size_t pc_size = sizes >> 4 & 7;
    size_t index_size = sizes >> 7 & 7;
    for (uint32_t i = 0; has_exits && i < count && !cursor.failed; i++) {
        uint64_t pc = cursor_number(&cursor, pc_size);
        int64_t entry = (int64_t)cursor_number(&cursor, index_size) - 1;
        int64_t exit = (int64_t)cursor_number(&cursor, pc_size) - 1;
        cursor_bytes(&cursor, 1 + registers_size);
        if (pc == return_offset && !cursor.failed)
            return (struct v8_safepoint){exit, entry};
    }
    return (struct v8_safepoint){-1, -1};
}

// Modes, counted from DEOPT_SCRIPT_OFFSET (src/codegen/reloc-info.h).
enum relocation_mode {
    MODE_SCRIPT_OFFSET,
    MODE_INLINING,
    MODE_REASON,
    MODE_DEOPT_ID,
    MODE_NODE_ID,
};

// Relocation information is written backwards. A number's low byte comes first.
static uint32_t take_last(struct str *bytes, size_t size) {
    uint32_t value = 0;
    for (size_t i = 0; i < size && bytes->length; i++)
        value |= (uint32_t)(uint8_t)bytes->data[--bytes->length] << 8 * i;
    return value;
}

static uint64_t take_last_varint(struct str *bytes) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 35; shift += 7) {
        uint32_t byte = take_last(bytes, 1);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

struct v8_deopt_exit v8_deopt_exit_at(struct str relocations, struct v8_relocation_modes modes, uint64_t code_offset) {
    const uint32_t long_record = 3;
    const unsigned short_delta_bits = 6;
    struct v8_deopt_exit found = {V8_NO_POSITION, -1};
    for (uint64_t offset = 0; relocations.length;) {
        uint32_t tag = take_last(&relocations, 1);
        uint32_t mode = (tag >> 2) - modes.position;
        if ((tag & 3) != long_record) {
            offset += tag >> 2;
            continue;
        }
        offset +=
            tag >> 2 == modes.jump ? take_last_varint(&relocations) << short_delta_bits : take_last(&relocations, 1);
        if (offset >= code_offset + modes.is_after_call)
            break;
        if (mode == MODE_SCRIPT_OFFSET)
            found.position.offset = (int32_t)take_last(&relocations, 4);
        else if (mode == MODE_INLINING)
            found.position.inlining = (int32_t)take_last(&relocations, 4);
        else if (mode == MODE_REASON)
            found.reason = (int)take_last(&relocations, 1);
        else if (mode == MODE_DEOPT_ID || mode == MODE_NODE_ID)
            take_last(&relocations, 4);
    }
    return found;
}
