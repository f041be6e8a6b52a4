// An operand is SIZE@PLACE, with PLACE in the assembler's AT&T syntax. A negative size means a signed value.
#include "engine/bpf/usdt.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

static const struct bpf_operand zero_operand = {.reg = OPERAND_NO_REGISTER, .index = OPERAND_NO_REGISTER, .size = 8};

static bool skip(const char **text, char expected) {
    if (**text != expected)
        return false;
    ++*text;
    return true;
}

static bool parse_number(const char **text, int64_t *number) {
    const char *digits = **text == '-' ? *text + 1 : *text;
    if (*digits < '0' || *digits > '9')
        return false;
    char *end = NULL;
    *number = (int64_t)strtoull(*text, &end, 0);
    *text = end;
    return true;
}

static bool parse_register(const char **text, uint8_t *reg) {
    static const char *const names[WALK_REGISTER_COUNT][4] = {
        {"rax", "eax", "ax", "al"},      {"rdx", "edx", "dx", "dl"},      {"rcx", "ecx", "cx", "cl"},
        {"rbx", "ebx", "bx", "bl"},      {"rsi", "esi", "si", "sil"},     {"rdi", "edi", "di", "dil"},
        {"rbp", "ebp", "bp", "bpl"},     {"rsp", "esp", "sp", "spl"},     {"r8", "r8d", "r8w", "r8b"},
        {"r9", "r9d", "r9w", "r9b"},     {"r10", "r10d", "r10w", "r10b"}, {"r11", "r11d", "r11w", "r11b"},
        {"r12", "r12d", "r12w", "r12b"}, {"r13", "r13d", "r13w", "r13b"}, {"r14", "r14d", "r14w", "r14b"},
        {"r15", "r15d", "r15w", "r15b"},
    };
    if (!skip(text, '%'))
        return false;
    size_t length = strcspn(*text, " ,)");
    for (size_t number = 0; number < WALK_REGISTER_COUNT; number++) {
        for (size_t width = 0; width < ARRAY_SIZE(names[0]); width++) {
            if (strlen(names[number][width]) == length && memcmp(names[number][width], *text, length) == 0) {
                *text += length;
                *reg = (uint8_t)number;
                return true;
            }
        }
    }
    return false;
}

// OFFSET(BASE,INDEX,SCALE), where any part may be missing.
static bool parse_memory(const char **text, struct bpf_operand *operand) {
    operand->kind = OPERAND_MEMORY;
    if ((**text != '(' && !parse_number(text, &operand->offset)) || !skip(text, '('))
        return false;
    if (**text != ',' && !parse_register(text, &operand->reg))
        return false;
    if (skip(text, ',') && !parse_register(text, &operand->index))
        return false;
    int64_t factor = 1;
    if (skip(text, ',') && !parse_number(text, &factor))
        return false;
    if (factor != 1 && factor != 2 && factor != 4 && factor != 8)
        return false;
    operand->scale = (uint8_t)__builtin_ctzll((uint64_t)factor);
    return skip(text, ')');
}

static bool parse_operand(const char *text, struct bpf_operand *operand) {
    operand->is_signed = skip(&text, '-');
    int64_t size = 0;
    if (!parse_number(&text, &size) || (size != 1 && size != 2 && size != 4 && size != 8))
        return false;
    operand->size = (uint8_t)size;
    skip(&text, 'f'); // a floating-point value, which is given as its bits
    if (!skip(&text, '@'))
        return false;
    bool is_valid = false;
    if (skip(&text, '$')) {
        is_valid = parse_number(&text, &operand->offset);
    } else if (*text == '%') {
        operand->kind = OPERAND_REGISTER;
        is_valid = parse_register(&text, &operand->reg);
    } else {
        is_valid = parse_memory(&text, operand);
    }
    return is_valid && (*text == ' ' || *text == '\0');
}

void usdt_parse_operands(const char *text, struct bpf_operand *operands, size_t capacity) {
    for (size_t i = 0; i < capacity; i++) {
        text += strspn(text, " ");
        operands[i] = zero_operand;
        if (!parse_operand(text, &operands[i]))
            operands[i] = zero_operand;
        text += strcspn(text, " ");
    }
}

void call_operands(struct bpf_operand *operands, size_t capacity) {
    usdt_parse_operands("8@%rdi 8@%rsi 8@%rdx 8@%rcx 8@%r8 8@%r9", operands, capacity);
}
