// Decodes the compact tables that V8 keeps beside its code. The bytes are untrusted.
#pragma once

#include "base/str.h"

// A place in a script, in a function that may have been inlined.
struct v8_position {
    int32_t offset;   // in UTF-16 units, or -1
    int32_t inlining; // an index in the code's table of inlined calls, or -1 for its own function
};

#define V8_NO_POSITION ((struct v8_position){-1, -1})

// Unpacks a SourcePosition (src/codegen/source-position.h).
struct v8_position v8_position_unpack(uint64_t bits);

// The last entry at or before `code_offset` in a source position table, or the first entry if there is none before.
// With `has_flags` an entry's offset is unsigned and followed by two flags; without, its sign is the one flag.
struct v8_position v8_position_at(struct str table, bool has_flags, int64_t code_offset);

// The offset of the bytecode that baseline code at `code_offset` came from, or -1 for its prologue.
// `sizes` is Bytecodes::kBytecodeSizes: the length of each bytecode, at each of three operand scales.
int64_t v8_baseline_bytecode_offset(struct str table, struct str bytecode, struct str sizes, uint64_t code_offset);

// What happens if Maglev's code is deoptimised during a call.
struct v8_safepoint {
    int64_t exit;  // where the code goes on, or -1
    int64_t entry; // in the deoptimisation data
};

struct v8_safepoint v8_maglev_safepoint(struct str safepoints, uint64_t return_offset);

struct v8_relocation_modes {
    uint8_t position;   // RelocInfo::DEOPT_SCRIPT_OFFSET
    uint8_t jump;       // RelocInfo::PC_JUMP
    bool is_after_call; // an exit is described at its end, not at its start
};

struct v8_deopt_exit {
    struct v8_position position;
    int reason; // a DeoptimizeReason, or -1
};

// Finds the deoptimisation exit whose call returns to `code_offset`, in a code's relocation information.
struct v8_deopt_exit v8_deopt_exit_at(struct str relocations, struct v8_relocation_modes modes, uint64_t code_offset);
