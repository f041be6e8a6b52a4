// JavaScript functions and their machine code, copied out of the target once and then remembered, so that most frames
// are named without a system call, and still after the process has gone.
#pragma once

#include "base/vector.h"
#include "runtime/v8/heap.h"
#include "runtime/v8/tables.h"

struct v8_script {
    char *file; // NULL if it has no name
    int32_t first_line;
    u32_vector line_ends;
    bool has_lines;
};

struct v8_function {
    uint64_t shared;                // where its SharedFunctionInfo was
    char *name;                     // "" if it has none
    const struct v8_script *script; // NULL for a builtin or a function written in C++
    int32_t builtin;                // its number, or -1
    int32_t start;                  // its offset in the script, or -1
    uint32_t bytecode_length;
    struct buffer positions; // by bytecode offset
    struct v8_code *codes;   // the newest first
};

enum v8_tier {
    V8_TIER_BASELINE,
    V8_TIER_MAGLEV,
    V8_TIER_TURBOFAN,
    V8_TIER_COUNT,
};

struct v8_inlined_call {
    const struct v8_function *function; // NULL if it could not be read
    struct v8_position call;
};

struct v8_code {
    struct v8_code *older;
    const struct v8_function *function;
    enum v8_tier tier;
    uint64_t start;
    struct buffer instructions; // preceded by eight bytes, to check frames against
    struct buffer positions;    // for baseline code, bytecode offsets
    struct buffer bytecode;     // for baseline code
    struct buffer relocations;  // for optimised code
    struct buffer safepoints;   // for Maglev's code
    u32_vector deopt_offsets;   // for Maglev's code: the bytecode of each entry in its deoptimisation data
    VECTOR(struct v8_inlined_call) inlined;
};

struct v8_functions {
    struct v8_heap heap;
    struct map functions; // by reference
    struct map last_at;   // functions by address
    struct map scripts;   // by address and id
    struct buffer bytecode_sizes;
    size_t bytes; // roughly what all this takes
};

// Forgets every function, script and code. Pointers to them end here.
void v8_functions_clear(struct v8_functions *functions);
void v8_functions_free(struct v8_functions *functions);

// The function that the walker's reference meant, or NULL if it has moved or died unseen.
struct v8_function *v8_function_by_reference(struct v8_functions *functions, uint64_t reference);
// The SharedFunctionInfo that is at this address now, or NULL.
struct v8_function *v8_function_at(struct v8_functions *functions, uint64_t shared);
// The same, or once the process has gone, the function last seen there.
struct v8_function *v8_function_last_at(struct v8_functions *functions, uint64_t shared);

// Counted from 1; 0 if unknown.
uint32_t v8_function_line(const struct v8_function *function, int32_t script_offset);

// The code of `function` that holds `pc` and passes the walker's check, or NULL.
const struct v8_code *v8_code_of_frame(struct v8_functions *functions, struct v8_function *function, uint64_t pc,
                                       uint32_t check);
// Copies the code that holds `pc` now, if it is optimised code.
const struct v8_code *v8_load_optimised_code(struct v8_functions *functions, uint64_t pc);
// The function's latest optimised code that holds `pc`, or NULL. There is no check: V8 wipes code that it gives up.
const struct v8_code *v8_deoptimised_code(struct v8_functions *functions, const struct v8_function *function,
                                          uint64_t pc);
void v8_code_free(struct v8_code *code);

struct v8_position v8_code_position(const struct v8_functions *functions, const struct v8_code *code, uint64_t pc,
                                    bool is_return);
// The function that a position lies in, or NULL.
const struct v8_function *v8_code_function(const struct v8_code *code, struct v8_position position);
