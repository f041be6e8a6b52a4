// What the walker knows about a Go process, and what it remembers during one walk.
#pragma once

#include <stdint.h>

// An UNWIND_GO rule describes itself, so that Go is walked before anything has attached to it:
//   reg               which function it is, below
//   fp_slot           the words that the function has put on the stack so far
//   indirect.offset   where the current g is, from the thread pointer; 0 in a library, where the loader decides
//   indirect.addend   the offset of `m.curg`
enum go_rule_variant {
    GO_SYSTEMSTACK = 1,
    GO_MORESTACK,
    GO_MCALL,
    GO_ASMCGOCALL,
    GO_ASMCGOCALL_WIDE, // in older releases, which leave room for Windows' calling convention everywhere
    GO_CGOCALLBACK,
    GO_INJECTED_CALL,
};

struct go_layout {
    int32_t g_offset; // for a library: where the current g is, from the thread pointer
};

// Zero when a walk starts.
struct go_state {
    uint64_t callback_sp; // on the system stack, the frame of the next callback from C
};
