// Spends CPU time in the calling function itself, measured by the thread's own clock.
#pragma once

#include <time.h>

// Keeps a function as one frame under its own name.
#define OWN_FRAME __attribute__((noinline, noipa))

static inline double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// A macro, so that not even an inlined frame lies below the caller.
#define BURN(seconds)                                                                  \
    do {                                                                               \
        for (double until = thread_seconds() + (seconds); thread_seconds() < until;) { \
            for (int turn = 0; turn < 200000; turn++)                                  \
                __asm__ volatile("");                                                  \
        }                                                                              \
    } while (0)
