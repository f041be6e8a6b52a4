// Layouts are from Microsoft's "PE Format" and "x64 exception handling".
#include "object/parse/dotnet_image.h"

enum {
    PE_HEADER_POINTER = 0x3c,
    PE_SIGNATURE = 0x4550,
    MACHINE_LINUX_X64 = 0x8664 ^ 0x7b79,
    EXCEPTION_DIRECTORY = 112 + 3 * 8, // in the optional header
    SECTION_HEADER_SIZE = 40,
    SECTION_EXECUTE = 0x20000000,
    MAX_SECTIONS = 96,
    MAX_CODES = 255,
    MAX_PUSHES = 8,
    LARGEST_FUNCTION = 1 << 20,
};

enum {
    OP_PUSH,
    OP_ALLOCATE_LARGE,
    OP_ALLOCATE_SMALL,
    OP_SET_FRAME,
    OP_SET_FRAME_LARGE = 11
};
enum {
    WINDOWS_RBX = 3,
    WINDOWS_RBP = 5
};

static Elf64_Phdr read_section(struct cursor header) {
    cursor_u64(&header); // the name
    Elf64_Phdr segment = {.p_type = PT_LOAD, .p_memsz = cursor_u32(&header)};
    segment.p_vaddr = cursor_u32(&header);
    segment.p_filesz = cursor_u32(&header);
    segment.p_offset = cursor_u32(&header);
    cursor_bytes(&header, 12);
    segment.p_flags = PF_R | (cursor_u32(&header) & SECTION_EXECUTE ? PF_X : 0);
    return segment;
}

bool dotnet_image_read_headers(struct elf_file *file) {
    struct cursor cursor = cursor_over(file->bytes.data, file->bytes.length);
    cursor_seek(&cursor, PE_HEADER_POINTER);
    cursor_seek(&cursor, cursor_u32(&cursor));
    if (!str_starts_with(file->bytes, "MZ") || cursor_u32(&cursor) != PE_SIGNATURE ||
        cursor_u16(&cursor) != MACHINE_LINUX_X64)
        return false;
    uint16_t section_count = cursor_u16(&cursor);
    cursor_bytes(&cursor, 12);
    uint16_t optional_size = cursor_u16(&cursor);
    cursor_u16(&cursor);
    struct cursor optional = cursor_slice(&cursor, optional_size);
    for (int i = 0; i < MIN(section_count, MAX_SECTIONS); i++)
        vector_push(&file->segments, read_section(cursor_slice(&cursor, SECTION_HEADER_SIZE)));
    cursor_seek(&optional, EXCEPTION_DIRECTORY);
    struct cursor functions = elf_bytes_at(file, cursor_u32(&optional));
    file->image_functions = cursor_bytes(&functions, cursor_u32(&optional));
    return file->image_functions.length > 0;
}

// One instruction of a prologue.
struct step {
    uint8_t end; // its offset in the function
    uint8_t operation, operand;
    uint32_t size;
};

// Returns the number of steps, last first, or -1 for an operation that .NET does not use on Linux.
static int read_prologue(struct cursor info, struct step steps[MAX_CODES], uint32_t *frame_offset) {
    cursor_u16(&info); // the version, flags and the prologue's size
    uint8_t code_count = cursor_u8(&info);
    *frame_offset = cursor_u8(&info) / 16U * 16;
    struct cursor codes = cursor_slice(&info, 2 * (uint64_t)code_count);
    int count = 0;
    while (cursor_left(&codes)) {
        struct step step = {.end = cursor_u8(&codes)};
        uint8_t packed = cursor_u8(&codes);
        step.operation = packed & 15;
        step.operand = packed >> 4;
        if (step.operation == OP_PUSH)
            step.size = 8;
        else if (step.operation == OP_ALLOCATE_SMALL)
            step.size = 8U * step.operand + 8;
        else if (step.operation == OP_ALLOCATE_LARGE)
            step.size = step.operand ? cursor_u32(&codes) : 8U * cursor_u16(&codes);
        else if (step.operation == OP_SET_FRAME_LARGE)
            *frame_offset = 16 * cursor_u32(&codes);
        else if (step.operation != OP_SET_FRAME)
            return -1;
        if (step.size > LARGEST_FUNCTION || *frame_offset > LARGEST_FUNCTION)
            return -1;
        steps[count++] = step;
    }
    return codes.failed ? -1 : count;
}

// The pops that undo the prologue's pushes, and the rule before each of their bytes and after the last.
struct epilogue {
    char code[2 * MAX_PUSHES];
    struct unwind_rule rules[2 * MAX_PUSHES + 1];
    size_t length;
};

static void prepend_pop(struct epilogue *epilogue, uint8_t windows_register, struct unwind_rule before) {
    size_t size = windows_register >= 8 ? 2 : 1;
    if (epilogue->length + size > sizeof(epilogue->code))
        return;
    memmove(epilogue->code + size, epilogue->code, epilogue->length);
    memmove(epilogue->rules + size, epilogue->rules, (epilogue->length + 1) * sizeof(before));
    epilogue->code[0] = '\x41';
    epilogue->code[size - 1] = (char)(0x58 + windows_register % 8);
    epilogue->rules[0] = epilogue->rules[size - 1] = before;
    epilogue->length += size;
}

// The unwind data leaves epilogues out, and in return they have a fixed form: the pops, then a return or a jump.
static void add_epilogues(struct unwind_builder *builder, uint64_t address, struct str code,
                          const struct epilogue *epilogue, struct unwind_rule body) {
    for (size_t at = 0; at + epilogue->length < code.length; at++) {
        if (memcmp(code.data + at, epilogue->code, epilogue->length) != 0)
            continue;
        struct str after = str_skip(code, at + epilogue->length);
        bool is_return = after.data[0] == '\xc3';
        bool is_jump = str_starts_with(after, "\x48\xff") || str_starts_with(after, "\xff\x25");
        if (!is_return && !is_jump)
            continue;
        for (size_t i = 0; i <= epilogue->length; i++)
            unwind_add_rule(builder, address + at + i, epilogue->rules[i]);
        at += epilogue->length;
        unwind_add_rule(builder, address + at + 1, body);
    }
}

static void add_function(struct unwind_builder *builder, uint64_t address, struct str code, struct cursor info) {
    struct step steps[MAX_CODES];
    uint32_t frame_offset;
    int count = read_prologue(info, steps, &frame_offset);
    struct unwind_rule rule = {{8}, count < 0 ? UNWIND_UNSUPPORTED : UNWIND_OFFSET, WALK_RSP};
    struct epilogue epilogue = {.rules = {rule}};
    unwind_add_rule(builder, address, rule);
    size_t body = 0;
    for (int i = count - 1; i >= 0; i--) {
        const struct step *step = &steps[i];
        if (step->size == 0) {
            rule.offset -= (int32_t)frame_offset;
            rule.reg = WALK_RBP;
        } else if (rule.reg == WALK_RSP) {
            rule.offset += (int32_t)step->size;
        }
        if (step->operation == OP_PUSH && rule.reg == WALK_RSP && rule.offset <= 8 * (MAX_PUSHES + 1)) {
            if (step->operand == WINDOWS_RBP)
                rule.fp_slot = (int8_t)(-rule.offset / 8);
            if (step->operand == WINDOWS_RBX)
                rule.bx_slot = (int8_t)(-rule.offset / 8);
            prepend_pop(&epilogue, step->operand, rule);
        }
        body = step->end;
        unwind_add_rule(builder, address + body, rule);
    }
    if (epilogue.length)
        add_epilogues(builder, address + body, str_skip(code, body), &epilogue, rule);
}

void unwind_add_dotnet_image(struct unwind_builder *builder, const struct elf_file *file) {
    struct cursor functions = cursor_over(file->image_functions.data, file->image_functions.length);
    for (uint32_t last_end = 0; cursor_left(&functions);) {
        uint32_t start = cursor_u32(&functions), end = cursor_u32(&functions), info = cursor_u32(&functions);
        struct cursor code = elf_bytes_at(file, start);
        if (functions.failed || start < last_end || !unwind_begin_function(builder, start, end))
            continue;
        add_function(builder, start, cursor_bytes(&code, end - start), elf_bytes_at(file, info));
        last_end = end;
    }
}
