#include "runtime/python/lines.h"

#include "base/cursor.h"

enum {
    CODE_UNIT = 2, // bytes
    NO_LINE_STEP = -128,
    // The forms of a location entry (InternalDocs/code_objects.md). Those before ONE_LINE keep the line.
    ONE_LINE = 10,
    NO_COLUMNS = 13,
    LONG_FORM = 14,
    ENTRY_START = 0x80,
};

// To 3.9, co_lnotab: pairs of steps, in bytes and in lines, to where each line starts.
static uint32_t line_by_starts(struct cursor *table, uint32_t line, int64_t offset) {
    for (int64_t start = cursor_u8(table); !table->failed && start <= offset; start += cursor_u8(table))
        line += (uint32_t)(int8_t)cursor_u8(table);
    return line;
}

// 3.10: pairs of a range's length in bytes and the step to its line.
static uint32_t line_by_ranges(struct cursor *table, uint32_t line, int64_t offset) {
    for (int64_t end = 0; end <= offset && cursor_left(table) >= 2;) {
        end += cursor_u8(table);
        int8_t step = (int8_t)cursor_u8(table);
        line += step == NO_LINE_STEP ? 0 : (uint32_t)step;
    }
    return line;
}

// Six bits a byte, the lowest first, and the sign in the lowest bit of all.
static uint32_t read_signed(struct cursor *table) {
    uint32_t value = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; shift < 32 && (byte & 0x40); shift += 6) {
        byte = cursor_u8(table);
        value |= (uint32_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? 0 - (value >> 1) : value >> 1;
}

// From 3.11: entries whose first byte alone has its top bit set, and holds their form and length.
static uint32_t line_by_locations(struct cursor *table, uint32_t line, int64_t offset) {
    for (int64_t end = 0; end <= offset && cursor_left(table) > 0;) {
        uint8_t first = cursor_u8(table);
        if (!(first & ENTRY_START))
            continue;
        unsigned form = first >> 3 & 15;
        end += (int64_t)((first & 7) + 1) * CODE_UNIT;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += read_signed(table);
        else if (form >= ONE_LINE && form < NO_COLUMNS)
            line += form - ONE_LINE;
    }
    return line;
}

uint32_t python_line_at(unsigned minor_version, struct str table, uint32_t first_line, int32_t instruction) {
    struct cursor cursor = cursor_over(table.data, table.length);
    uint32_t line;
    if (minor_version <= 9)
        line = line_by_starts(&cursor, first_line, instruction);
    else if (minor_version == 10)
        line = line_by_ranges(&cursor, first_line, (int64_t)instruction * CODE_UNIT);
    else
        line = line_by_locations(&cursor, first_line, instruction);
    return (int32_t)line > 0 ? line : first_line;
}
