// One frame of a stack. The numbers of these enums are stored in .wick files: add to them, never renumber.
#pragma once

#include "base/compiler.h"

// Ids index a profile's tables. 0 is the empty string, the empty stack and the empty set of labels.
typedef uint32_t string_id;
typedef uint32_t frame_id;
typedef uint32_t stack_id;
typedef uint32_t labels_id;
typedef uint32_t kind_id;

enum frame_kind {
    FRAME_OTHER,
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_PYTHON,
    FRAME_JS,
    FRAME_JAVA,
    FRAME_GO,
    FRAME_JIT,
    FRAME_KIND_COUNT,
};

// What a frame stands for, where that is not simply the program's code.
enum frame_role {
    ROLE_CODE,
    ROLE_GC,        // a garbage collector
    ROLE_COMPILER,  // a JIT compiler
    ROLE_RUNTIME,   // a VM's own stubs and builtins
    ROLE_ROOT,      // a process, thread or label value put at the root
    ROLE_TYPE,      // the type of an allocation, or the reason of a wait, put at the leaf
    ROLE_TRUNCATED, // "[truncated: REASON]"
    ROLE_UNNAMED,   // "library+0x1234" or "[unknown]"
    ROLE_COUNT,
};

enum frame_tier {
    TIER_NONE,
    TIER_INTERPRETED,
    TIER_BASELINE,  // Sparkplug, C1
    TIER_MID,       // Maglev
    TIER_OPTIMIZED, // TurboFan, C2
    TIER_COUNT,
};

enum frame_flag {
    FRAME_INLINED = 1,
    FRAME_VERBATIM = 2, // the name is shown as it is, without the file that Python and JavaScript add
};

// Has no padding: frames are compared as bytes.
struct frame {
    string_id name;   // as the language writes it, without file or line
    string_id file;   // the source file's whole path
    string_id module; // the binary or library
    uint32_t line;
    uint8_t kind;  // enum frame_kind
    uint8_t role;  // enum frame_role
    uint8_t tier;  // enum frame_tier
    uint8_t flags; // enum frame_flag
    uint32_t mark; // the letter of a folded file's `_[k]`, or 0
};

// As CLI.md's JSON spells them: "native", "js".
const char *frame_kind_name(enum frame_kind kind);
// "" for TIER_NONE.
const char *frame_tier_name(enum frame_tier tier);
