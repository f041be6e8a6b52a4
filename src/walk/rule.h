// Unwind rows: how to get from a pc to the caller's frame. The CFA is the caller's stack pointer.
//
// A file's table is an array of rows sorted by `pc`. A row holds until the next one, so gaps between
// functions and the end of the table are UNWIND_NONE rows.
#pragma once

#include <stdint.h>

enum unwind_kind {
    UNWIND_NONE,        // nothing is known about this code
    UNWIND_UNSUPPORTED, // the file has a rule that none of these kinds expresses
    UNWIND_OUTERMOST,   // an entry point: the stack is whole
    // In the next three, the return address is the word below the CFA.
    UNWIND_OFFSET,             // CFA = reg + offset
    UNWIND_INDIRECT,           // CFA = *(reg + indirect.offset) + indirect.addend: realigned stacks
    UNWIND_PLT,                // CFA = rsp + 8, and 8 more where (pc & 15) >= offset
    UNWIND_RETURN_IN_REGISTER, // CFA = rsp + offset, and `reg` holds the return address: vfork
    UNWIND_SIGNAL,             // the kernel's signal frame lies at rsp
    UNWIND_GO,                 // go_step() takes the frame, and gives the other fields their meaning
};

// Values of `fp_slot` and `bx_slot`. Any other value N says that the caller's value is saved at CFA + 8 * N.
#define UNWIND_SLOT_SAME 0      // the register still holds the caller's value
#define UNWIND_SLOT_LOST (-128) // the value cannot be recovered
#define UNWIND_SLOT_AT_FP 127   // it is saved where rbp points (fp_slot only)

// Only rsp, rbp and rbx are followed up the stack. Another `reg` works in an interrupted frame alone.
struct unwind_rule {
    union {
        int32_t offset;
        struct {
            int16_t offset;
            int16_t addend;
        } indirect;
    };
    uint8_t kind; // enum unwind_kind
    uint8_t reg;  // enum walk_register, which is DWARF's number
    int8_t fp_slot;
    int8_t bx_slot; // the dynamic linker's lazy binding keeps its CFA in rbx
};

struct unwind_row {
    uint32_t pc; // from the table's base, an ELF virtual address that the table's maker chooses
    struct unwind_rule rule;
};

enum walk_code_kind {
    WALK_CODE_UNKNOWN,
    WALK_CODE_FILE,      // a mapped file or the vDSO
    WALK_CODE_ANONYMOUS, // executable memory with no ELF file behind it: JIT code
};

// What is known about one pc.
struct walk_code {
    struct unwind_rule rule; // zero unless the kind is WALK_CODE_FILE
    uint32_t kind;           // enum walk_code_kind
};
