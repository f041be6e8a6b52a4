// Fits a row of CFI to one of the walker's few kinds of rule.
#include "object/parse/cfi.h"

#include <dwarf.h>

enum {
    DWARF_RETURN_ADDRESS = 16,
    SIGNAL_FRAME_RSP_OFFSET = 160, // of the saved rsp in a ucontext
};

static const struct unwind_rule unsupported = {.kind = UNWIND_UNSUPPORTED};

enum cfi_column cfi_column_of(uint64_t dwarf_register) {
    switch (dwarf_register) {
    case WALK_RBP:
        return CFI_FRAME_POINTER;
    case WALK_RBX:
        return CFI_BASE_POINTER;
    case DWARF_RETURN_ADDRESS:
        return CFI_RETURN_ADDRESS;
    default:
        return CFI_IGNORED;
    }
}

static int8_t slot_of(const struct cfi_location *location) {
    if (location->kind == CFI_SAME)
        return UNWIND_SLOT_SAME;
    int64_t slot = location->number / 8;
    bool fits = location->number % 8 == 0 && slot != 0 && slot > UNWIND_SLOT_LOST && slot < UNWIND_SLOT_AT_FP;
    return (int8_t)(location->kind == CFI_AT_OFFSET && fits ? slot : UNWIND_SLOT_LOST);
}

// rsp + 8 + ((rip & 15) >= N) * 8, which linkers write for the PLT.
static bool match_plt(struct str expression, int32_t *threshold) {
    static const uint8_t pattern[] = {DW_OP_breg7, 8,        DW_OP_breg16, 0,         DW_OP_lit15, DW_OP_and,
                                      DW_OP_lit0,  DW_OP_ge, DW_OP_lit3,   DW_OP_shl, DW_OP_plus};
    const size_t variable = 6;
    if (expression.length != sizeof(pattern))
        return false;
    for (size_t i = 0; i < sizeof(pattern); i++) {
        if (i != variable && (uint8_t)expression.data[i] != pattern[i])
            return false;
    }
    *threshold = (uint8_t)expression.data[variable] - DW_OP_lit0;
    return *threshold >= 0 && *threshold <= 16;
}

// REGISTER + OFFSET, or *(REGISTER + OFFSET) + ADDEND.
static struct unwind_rule from_expression(struct str expression) {
    struct unwind_rule rule = {.kind = UNWIND_PLT, .reg = WALK_RSP};
    if (match_plt(expression, &rule.offset))
        return rule;
    struct cursor code = cursor_over(expression.data, expression.length);
    rule.reg = (uint8_t)(cursor_u8(&code) - DW_OP_breg0);
    int64_t offset = cursor_sleb128(&code);
    if (code.failed || rule.reg >= WALK_REGISTER_COUNT || offset != (int16_t)offset)
        return unsupported;
    if (!cursor_left(&code))
        return (struct unwind_rule){{(int32_t)offset}, UNWIND_OFFSET, rule.reg};
    if (cursor_u8(&code) != DW_OP_deref || (cursor_left(&code) && cursor_u8(&code) != DW_OP_plus_uconst))
        return unsupported;
    uint64_t addend = cursor_left(&code) ? cursor_varint(&code) : 0;
    if (code.failed || cursor_left(&code) || addend > INT16_MAX)
        return unsupported;
    rule.kind = UNWIND_INDIRECT;
    rule.indirect.offset = (int16_t)offset;
    rule.indirect.addend = (int16_t)addend;
    return rule;
}

static struct unwind_rule cfa_rule(const struct cfi_state *state) {
    if (state->cfa_expression.length)
        return from_expression(state->cfa_expression);
    if (state->cfa_register >= WALK_REGISTER_COUNT || state->cfa_offset != (int32_t)state->cfa_offset)
        return unsupported;
    return (struct unwind_rule){{(int32_t)state->cfa_offset}, UNWIND_OFFSET, (uint8_t)state->cfa_register};
}

struct unwind_rule cfi_to_rule(const struct cfi_state *state) {
    const struct cfi_location *return_address = &state->columns[CFI_RETURN_ADDRESS];
    const struct cfi_location *frame_pointer = &state->columns[CFI_FRAME_POINTER];
    if (return_address->kind == CFI_UNDEFINED)
        return (struct unwind_rule){.kind = UNWIND_OUTERMOST};
    struct unwind_rule rule = cfa_rule(state);
    bool from_rsp = rule.reg == WALK_RSP;
    if (return_address->kind == CFI_AT_EXPRESSION && rule.kind == UNWIND_INDIRECT && from_rsp &&
        rule.indirect.offset == SIGNAL_FRAME_RSP_OFFSET)
        return (struct unwind_rule){.kind = UNWIND_SIGNAL};
    if (return_address->kind == CFI_IN_REGISTER && rule.kind == UNWIND_OFFSET && from_rsp &&
        (uint64_t)return_address->number < WALK_REGISTER_COUNT)
        return (struct unwind_rule){{rule.offset}, UNWIND_RETURN_IN_REGISTER, (uint8_t)return_address->number};
    if (rule.kind == UNWIND_UNSUPPORTED || return_address->kind != CFI_AT_OFFSET || return_address->number != -8)
        return unsupported;

    static const char at_rbp[] = {DW_OP_breg6, 0};
    bool is_at_rbp = frame_pointer->kind == CFI_AT_EXPRESSION &&
                     str_equal(frame_pointer->expression, (struct str){at_rbp, sizeof(at_rbp)});
    rule.fp_slot = (int8_t)(is_at_rbp ? UNWIND_SLOT_AT_FP : slot_of(frame_pointer));
    rule.bx_slot = slot_of(&state->columns[CFI_BASE_POINTER]);
    return rule;
}
