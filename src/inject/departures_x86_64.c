// Stands in front of the calls after which wick could no longer name what this process has sent, because its code is
// gone. Some are variadic, so each is a stub that keeps the arguments' registers, waits for wick, and jumps on.
#include "inject/sampler.h"

#include <dlfcn.h>

#define DEPARTURES(X) X(_exit) X(_Exit) X(execve) X(execv) X(execvp) X(execvpe) X(execl) X(execlp) X(execle) X(dlclose)

struct departure {
    const char *name;
    void *next;
};

#define DEFINE(function)                                                                           \
    __attribute__((used)) static struct departure departure_##function = {#function};              \
    __asm__(".pushsection .text; .globl " #function "; .type " #function ", @function\n" #function \
            ": .cfi_startproc\n"                                                                   \
            "lea departure_" #function "(%rip), %r11; jmp depart\n"                                \
            ".cfi_endproc; .size " #function ", . - " #function "; .popsection");
DEPARTURES(DEFINE)

// dlsym() is not safe in a signal handler or after vfork(), so it is done beforehand.
__attribute__((constructor)) static void find_departures(void) {
#define FIND(function) departure_##function.next = dlsym(RTLD_NEXT, #function);
    DEPARTURES(FIND)
}

__attribute__((used)) static void *prepare_departure(const struct departure *departure) {
    if (!departure->next)
        find_departures();
    sampler_flush();
    return departure->next;
}

// Seven pushes leave the stack aligned. None of these functions takes a floating-point argument.
__asm__(".pushsection .text\n"
        "depart: .cfi_startproc\n"
        ".irp register, rax, rdi, rsi, rdx, rcx, r8, r9\n"
        "push %\\register; .cfi_adjust_cfa_offset 8\n"
        ".endr\n"
        "mov %r11, %rdi; call prepare_departure; mov %rax, %r11\n"
        ".irp register, r9, r8, rcx, rdx, rsi, rdi, rax\n"
        "pop %\\register; .cfi_adjust_cfa_offset -8\n"
        ".endr\n"
        "jmp *%r11; .cfi_endproc; .popsection");
