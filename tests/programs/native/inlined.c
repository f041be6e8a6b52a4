// Spends its time on one line of a function that is inlined twice over. With an argument it runs until it is killed.
#include "../burn.h"

#include <stdio.h>

#ifndef HOT
#define HOT hot
#endif

static volatile unsigned long sink;

__attribute__((always_inline)) static inline void innermost(void) {
    __asm__ volatile("mov $5000000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "ecx"); // the hot line
}

__attribute__((always_inline)) static inline void middle(void) {
    innermost(); // the inner call
    sink++;
}

OWN_FRAME static void HOT(double seconds) {
    for (double until = thread_seconds() + seconds; thread_seconds() < until;)
        middle(); // the outer call
}

int main(int argc, char **argv) {
    (void)argv;
    puts("running");
    fflush(stdout);
    HOT(argc > 1 ? 100 : 0.25);
    return 0;
}
