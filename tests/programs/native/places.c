// Spends time in each of the places where a walk needs something special.
//
//     places [LIBRARY]
#include "../burn.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SLICE 0.12
#define REPEAT for (double until = thread_seconds() + SLICE; thread_seconds() < until;)

static volatile long sink;

OWN_FRAME static void in_vdso(void) {
    REPEAT {
        struct timespec now;
        for (int i = 0; i < 5000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

OWN_FRAME static void in_plt(void) {
    pthread_key_t key;
    pthread_key_create(&key, NULL);
    REPEAT {
        for (int i = 0; i < 50000; i++)
            sink += (long)pthread_getspecific(key);
    }
}

OWN_FRAME static void in_handler(int signal) {
    BURN(SLICE);
    sink = signal;
}

OWN_FRAME static void interrupted(int flags) {
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler, .sa_flags = flags}, NULL);
    raise(SIGUSR1);
    sink++;
}

OWN_FRAME static int compare(const void *left, const void *right) {
    return strcmp(left, right);
}

OWN_FRAME static void in_libc(void) {
    static char rows[500][40];
    REPEAT {
        for (int i = 0; i < 500; i++) {
            snprintf(rows[i], sizeof(rows[i]), "%g %s %d", i * 7919 % 1000 / 7.0, "row", i);
            sink += (long)strtod(rows[i], NULL);
            void *volatile block = malloc((size_t)i * 9);
            free(block);
        }
        qsort(rows, 500, sizeof(rows[0]), compare);
    }
}

// An over-aligned variable beside one of run-time size makes the compiler keep the frame's address in memory.
OWN_FRAME static void in_realigned_frame(int size) {
    _Alignas(64) volatile char aligned[64];
    volatile char sized[size];
    aligned[0] = sized[0] = 1;
    BURN(SLICE);
    sink += aligned[0] + sized[0];
}

OWN_FRAME static void *in_thread(void *result) {
    BURN(SLICE);
    return result;
}

OWN_FRAME static void through_dlopen(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(double))dlsym(library, "library_work"))(2 * SLICE);
    sink++;
}

int main(int argc, char **argv) {
    in_libc();
    in_vdso();
    in_plt();
    interrupted(0);
    interrupted(SA_ONSTACK);
    in_realigned_frame(argc * 100);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (argc > 1)
        through_dlopen(argv[1]);
    return 0;
}
