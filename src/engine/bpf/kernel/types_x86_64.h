// The few members of the kernel's structures that the hooks read. libbpf finds their real offsets when it loads them.
#pragma once

#include <asm/ptrace.h>
#include <stdint.h>

#include "walk/state.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct mm_struct {
    unsigned long start_stack;
};

struct signal_struct {
    struct {
        int counter;
    } live;
    int group_exit_code;
    unsigned int flags;
    struct mm_struct *oom_mm;
};

struct uprobe_task {
    unsigned long vaddr;
    unsigned long xol_vaddr;
    struct uprobe *active_uprobe;
};

struct thread_struct {
    unsigned long fsbase;
};

struct task_struct {
    unsigned int __state;
    unsigned int flags;
    unsigned int on_cpu; // libbpf adapts the width of an unsigned member only
    int exit_code;
    int pid;
    int tgid;
    unsigned long nvcsw; // switches, voluntary and not
    unsigned long nivcsw;
    char comm[16];
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct uprobe_task *utask;
    struct thread_struct thread;
};

#pragma clang attribute pop

// From linux/sched.h and linux/sched/signal.h.
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000
#define SIGNAL_GROUP_EXIT 0x4

// What the thread's registers were when it last entered the kernel.
WALK_INLINE const struct pt_regs *user_registers(struct task_struct *task) {
    return (const struct pt_regs *)bpf_task_pt_regs(task);
}

// Interrupts and exceptions leave a negative number here.
WALK_INLINE int32_t current_syscall(const struct pt_regs *registers) {
    int32_t number = (int32_t)registers->orig_rax;
    return number < 0 ? -1 : number;
}

WALK_INLINE bool is_user_mode(const struct pt_regs *registers) {
    return (registers->cs & 3) != 0;
}

WALK_INLINE void copy_registers(struct task_struct *task, struct walk_registers *copy) {
    const struct pt_regs *registers = user_registers(task);
    copy->general[WALK_RAX] = registers->rax;
    copy->general[WALK_RDX] = registers->rdx;
    copy->general[WALK_RCX] = registers->rcx;
    copy->general[WALK_RBX] = registers->rbx;
    copy->general[WALK_RSI] = registers->rsi;
    copy->general[WALK_RDI] = registers->rdi;
    copy->general[WALK_RBP] = registers->rbp;
    copy->general[WALK_RSP] = registers->rsp;
    copy->general[WALK_R8] = registers->r8;
    copy->general[WALK_R9] = registers->r9;
    copy->general[WALK_R10] = registers->r10;
    copy->general[WALK_R11] = registers->r11;
    copy->general[WALK_R12] = registers->r12;
    copy->general[WALK_R13] = registers->r13;
    copy->general[WALK_R14] = registers->r14;
    copy->general[WALK_R15] = registers->r15;
    copy->pc = registers->rip;
    copy->thread_pointer = task->thread.fsbase;
    copy->missing = 0;
    copy->is_return = 0;
}

// Whether the thread has just run a probe's breakpoint, and the kernel has yet to move its pc back onto it. The pc is
// the same once the kernel has emulated a one-byte push there, but then the pushed register tops the stack.
WALK_INLINE bool is_past_breakpoint(const struct walk_registers *registers) {
    const uint8_t int3 = 0xcc;
    uint8_t code[2] = {0};
    uint64_t top = 0;
    bpf_probe_read_user(code, sizeof code, (const void *)(registers->pc - 1));
    bpf_probe_read_user(&top, sizeof top, (const void *)registers->general[WALK_RSP]);
    // Some linkers pad between functions with int3, which then precedes a breakpoint at a function's start.
    return code[0] == int3 && code[1] != int3 && top != registers->general[WALK_RBP] &&
           top != registers->general[WALK_RBX];
}
