// Call frame information (DWARF 5, section 6.4): the state that its programs compute, and what the walker makes of it.
#pragma once

#include "object/parse/unwind_builder.h"

enum cfi_location_kind {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET, // from the CFA
    CFI_IN_REGISTER,
    CFI_AT_EXPRESSION,
    CFI_OTHER,
};

// Where the caller's value of a register is.
struct cfi_location {
    enum cfi_location_kind kind;
    int64_t number;
    struct str expression;
};

// The registers that the walker follows.
enum cfi_column {
    CFI_FRAME_POINTER,
    CFI_BASE_POINTER,
    CFI_RETURN_ADDRESS,
    CFI_IGNORED,
    CFI_COLUMN_COUNT
};

struct cfi_state {
    uint64_t cfa_register;
    int64_t cfa_offset;
    struct str cfa_expression; // if it is not empty, it stands instead of those two
    struct cfi_location columns[CFI_COLUMN_COUNT];
};

enum cfi_column cfi_column_of(uint64_t dwarf_register);
struct unwind_rule cfi_to_rule(const struct cfi_state *state);

// What the functions of one CIE have in common.
struct cfi_common {
    uint64_t code_alignment;
    int64_t data_alignment;
    uint8_t address_encoding;
    bool has_augmentation_data;
    struct cfi_state initial;
};

// Runs a CIE's program, to fill `common->initial`.
bool cfi_run_initial(struct cfi_common *common, struct cursor program);
// Runs an FDE's program, adding a rule for each row. Where the program is malformed the rule says "unsupported".
void cfi_run_function(const struct cfi_common *common, struct cursor program, uint64_t address,
                      struct unwind_builder *builder);
