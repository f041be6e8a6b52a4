// The interpreter of CFI instructions.
#include "object/parse/cfi.h"

#include <dwarf.h>

enum {
    MAX_REMEMBERED = 16,
    PRIMARY_MASK = 0xc0,
    OPERAND_MASK = 0x3f
};

struct machine {
    const struct cfi_common *common;
    struct cursor program;
    struct cfi_state state;
    size_t depth;
    struct cfi_state *remembered;
};

static int64_t scaled(const struct machine *machine, uint64_t factored) {
    return (int64_t)(factored * (uint64_t)machine->common->data_alignment);
}

static void set(struct machine *machine, uint64_t dwarf_register, enum cfi_location_kind kind, int64_t number) {
    machine->state.columns[cfi_column_of(dwarf_register)] = (struct cfi_location){kind, number};
}

static void restore(struct machine *machine, uint64_t dwarf_register) {
    enum cfi_column column = cfi_column_of(dwarf_register);
    machine->state.columns[column] = machine->common->initial.columns[column];
}

static struct str take_block(struct cursor *program) {
    return cursor_bytes(program, cursor_varint(program));
}

// The instructions whose first operand is a register.
static bool run_register_rule(struct machine *machine, uint8_t opcode) {
    struct cursor *program = &machine->program;
    uint64_t reg = cursor_varint(program);
    switch (opcode) {
    case DW_CFA_offset_extended:
        set(machine, reg, CFI_AT_OFFSET, scaled(machine, cursor_varint(program)));
        return true;
    case DW_CFA_offset_extended_sf:
        set(machine, reg, CFI_AT_OFFSET, scaled(machine, (uint64_t)cursor_sleb128(program)));
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        set(machine, reg, CFI_AT_OFFSET, scaled(machine, 0 - cursor_varint(program)));
        return true;
    case DW_CFA_restore_extended:
        restore(machine, reg);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        set(machine, reg, opcode == DW_CFA_undefined ? CFI_UNDEFINED : CFI_SAME, 0);
        return true;
    case DW_CFA_register:
        set(machine, reg, CFI_IN_REGISTER, (int64_t)cursor_varint(program));
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set(machine, reg, CFI_OTHER, (int64_t)cursor_varint(program));
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        set(machine, reg, opcode == DW_CFA_expression ? CFI_AT_EXPRESSION : CFI_OTHER, 0);
        machine->state.columns[cfi_column_of(reg)].expression = take_block(program);
        return true;
    default:
        return false;
    }
}

static bool run_extended(struct machine *machine, uint8_t opcode) {
    struct cursor *program = &machine->program;
    struct cfi_state *state = &machine->state;
    switch (opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_GNU_args_size:
        cursor_varint(program);
        return true;
    case DW_CFA_remember_state:
        if (machine->depth == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->depth++] = *state;
        return true;
    case DW_CFA_restore_state:
        if (machine->depth == 0)
            return false;
        *state = machine->remembered[--machine->depth];
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        state->cfa_register = cursor_varint(program);
        state->cfa_expression.length = 0;
        if (opcode == DW_CFA_def_cfa)
            state->cfa_offset = (int64_t)cursor_varint(program);
        else if (opcode == DW_CFA_def_cfa_sf)
            state->cfa_offset = scaled(machine, (uint64_t)cursor_sleb128(program));
        return true;
    case DW_CFA_def_cfa_offset:
        state->cfa_offset = (int64_t)cursor_varint(program);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        state->cfa_offset = scaled(machine, (uint64_t)cursor_sleb128(program));
        return true;
    case DW_CFA_def_cfa_expression:
        state->cfa_expression = take_block(program);
        return true;
    default:
        return run_register_rule(machine, opcode);
    }
}

// Runs up to the end of the current row and returns its length in bytes; 0 at the program's end or at an error.
static uint64_t run_row(struct machine *machine) {
    struct cursor *program = &machine->program;
    uint64_t advance = 0;
    while (!advance && cursor_left(program)) {
        uint8_t opcode = cursor_u8(program);
        if ((opcode & PRIMARY_MASK) == DW_CFA_advance_loc)
            advance = opcode & OPERAND_MASK;
        else if ((opcode & PRIMARY_MASK) == DW_CFA_offset)
            set(machine, opcode & OPERAND_MASK, CFI_AT_OFFSET, scaled(machine, cursor_varint(program)));
        else if ((opcode & PRIMARY_MASK) == DW_CFA_restore)
            restore(machine, opcode & OPERAND_MASK);
        else if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4)
            advance = cursor_number(program, (size_t)1 << (opcode - DW_CFA_advance_loc1));
        else if (!run_extended(machine, opcode))
            cursor_fail(program);
    }
    return advance * machine->common->code_alignment;
}

bool cfi_run_initial(struct cfi_common *common, struct cursor program) {
    struct cfi_state remembered[MAX_REMEMBERED];
    struct machine machine = {common, program, .remembered = remembered};
    run_row(&machine);
    common->initial = machine.state;
    return !machine.program.failed;
}

void cfi_run_function(const struct cfi_common *common, struct cursor program, uint64_t address,
                      struct unwind_builder *builder) {
    struct cfi_state remembered[MAX_REMEMBERED];
    struct machine machine = {common, program, common->initial, .remembered = remembered};
    for (uint64_t length = 1; length; address += length) {
        length = run_row(&machine);
        struct unwind_rule unsupported = {.kind = UNWIND_UNSUPPORTED};
        unwind_add_rule(builder, address, machine.program.failed ? unsupported : cfi_to_rule(&machine.state));
    }
}
