// The registers that a walk starts from.
#pragma once

#include <stdint.h>

// DWARF's numbering (System V x86-64 psABI, "DWARF Register Number Mapping").
enum walk_register {
    WALK_RAX,
    WALK_RDX,
    WALK_RCX,
    WALK_RBX,
    WALK_RSI,
    WALK_RDI,
    WALK_RBP,
    WALK_RSP,
    WALK_R8,
    WALK_R9,
    WALK_R10,
    WALK_R11,
    WALK_R12,
    WALK_R13,
    WALK_R14,
    WALK_R15,
    WALK_REGISTER_COUNT,
};

struct walk_registers {
    uint64_t general[WALK_REGISTER_COUNT]; // by enum walk_register
    uint64_t pc;
    uint64_t thread_pointer; // the base of fs
    // These two are zero for an interrupted thread whose registers were all read.
    uint32_t missing;   // a bit for each general register whose value is not known
    uint32_t is_return; // `pc` is a return address: a walk is resumed in mid-stack
};
