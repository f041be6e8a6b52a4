// How each supported V8 lays out the objects that wick reads.
//
// Node.js exports part of this as `v8dbg_` constants. Type numbers are taken from those. The rest comes from a table,
// which is checked against every constant that says the same thing.
#pragma once

#include "object/object.h"
#include "runtime/v8/tables.h"
#include "walk/v8_layout.h"

// Offsets are in bytes from the start of an object.
struct v8_version {
    uint8_t major, minor;
    uint8_t node;
    struct v8_layout walk; // without its markers
    uint8_t shared_name;   // SharedFunctionInfo: a string or a ScopeInfo
    uint8_t shared_builtin;
    bool scope_starts_with_position; // else it follows the function's names
    uint8_t bytecode_positions;
    uint8_t bytecode_header_size;
    uint8_t stream_header_size; // of the InstructionStream, which precedes the instructions
    uint8_t code_positions;
    uint8_t code_flags;
    uint8_t code_size;
    uint8_t code_relocations; // in the Code if not zero, else in the InstructionStream
    uint8_t deopt_literals;   // indices in the deoptimisation data
    uint8_t deopt_shared;
    uint8_t deopt_inlinings;
    struct v8_relocation_modes modes;
    bool positions_have_flags; // see v8_position_at()
    uint8_t job_times;         // OptimizedCompilationJob: three durations in microseconds
    uint8_t job_info;          // its compilation info
    bool has_maglev;           // it is on by default, and its jobs and safepoints are known
};

// Instance types and code kinds.
struct v8_types {
    uint16_t shared, scope, script, debug_info, code, bytecode, interpreter_data;
    uint8_t baseline; // Maglev and TurboFan are the next two kinds
};

struct v8_build {
    const struct v8_version *version; // NULL if this build is not supported
    struct v8_types types;
    struct v8_layout walk;
    char description[64]; // "Node.js 22 (V8 12.4)"
};

// Returns false if `object` does not hold a V8 that describes itself.
bool v8_build_identify(struct object *object, struct v8_build *build);

// NULL for a version that is not supported.
const struct v8_version *v8_version_find(uint32_t major, uint32_t minor);
