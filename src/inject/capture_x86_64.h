// Copies what a walk of the calling thread will need.
#pragma once

#include "inject/sampler.h"

// With no `bytes`, it only measures.
struct capture {
    unsigned char *bytes;
    size_t size, capacity;
    uint32_t piece_count;
};

// Notes the registers of the function that it is written in, which must not return before the stack is copied.
__attribute__((always_inline)) static inline void capture_registers(struct walk_registers *registers) {
    uint64_t *general = registers->general;
    __asm__ volatile("mov %%rsp, %0\n"
                     "mov %%rbp, %1\n"
                     "mov %%rbx, %2\n"
                     "mov %%fs:0, %%rax\n"
                     "mov %%rax, %3\n"
                     "lea 0(%%rip), %%rax\n"
                     "mov %%rax, %4\n"
                     : "=m"(general[WALK_RSP]), "=m"(general[WALK_RBP]), "=m"(general[WALK_RBX]),
                       "=m"(registers->thread_pointer), "=m"(registers->pc)
                     :
                     : "rax", "memory");
    registers->missing = ~(1U << WALK_RSP | 1U << WALK_RBP | 1U << WALK_RBX);
}

// Adds the stack above `registers`' stack pointer, or as much of it as fits in `limit` bytes.
void capture_stack(struct capture *capture, const struct walk_registers *registers, size_t limit);
