// Workloads that measure what a profiler, their parent, costs them. Each prints JSON.
//
//   interrupted spin SECONDS      watches the clock, 30 frames deep, and adds up the short gaps in it
//   interrupted switch ROUNDS     two threads on one CPU pass a byte back and forth, about 50,000 switches a second
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// A longer gap is another program's turn, not an interrupt.
#define SHORTEST_GAP 1e-6
#define LONGEST_GAP 150e-6
#define SETTLING 0.3

static double seconds_on(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double parent_seconds(void) {
    clockid_t clock = 0;
    return clock_getcpuclockid(getppid(), &clock) == 0 ? seconds_on(clock) : 0;
}

static double watch_clock(double seconds) {
    double gaps = 0;
    double last = seconds_on(CLOCK_MONOTONIC);
    for (double watched = 0; watched < seconds;) {
        double now = seconds_on(CLOCK_MONOTONIC);
        double gap = now - last;
        last = now;
        watched += gap < LONGEST_GAP ? gap : 0;
        gaps += gap > SHORTEST_GAP && gap < LONGEST_GAP ? gap : 0;
    }
    return gaps;
}

static double level_0(double seconds) {
    return watch_clock(seconds);
}

#define LEVEL(name, inner)                                         \
    __attribute__((noinline)) static double name(double seconds) { \
        volatile double result = inner(seconds);                   \
        return result;                                             \
    }
#define FIVE_LEVELS(name, inner) \
    LEVEL(name##_a, inner)       \
    LEVEL(name##_b, name##_a) LEVEL(name##_c, name##_b) LEVEL(name##_d, name##_c) LEVEL(name, name##_d)

FIVE_LEVELS(level_5, level_0)
FIVE_LEVELS(level_10, level_5)
FIVE_LEVELS(level_15, level_10)
FIVE_LEVELS(level_20, level_15)
FIVE_LEVELS(level_25, level_20)

static void spin(double seconds) {
    level_25(SETTLING);
    double parent = parent_seconds();
    double gaps = level_25(seconds);
    printf("{\"target\": %f, \"profiler\": %f}\n", gaps, parent_seconds() - parent);
}

static int there[2];
static int back[2];

static void work_a_little(void) {
    for (double until = seconds_on(CLOCK_MONOTONIC) + 17e-6; seconds_on(CLOCK_MONOTONIC) < until;)
        continue;
}

static void *answer(void *unused) {
    for (char byte = 0; read(there[0], &byte, 1) == 1;) {
        work_a_little();
        if (write(back[1], &byte, 1) != 1)
            break;
    }
    return unused;
}

static void exchange(long rounds) {
    for (char byte = 0; rounds-- > 0;) {
        work_a_little();
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            abort();
    }
}

static void switch_often(long rounds) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    pthread_t thread;
    if (sched_setaffinity(0, sizeof one, &one) || pipe(there) || pipe(back) ||
        pthread_create(&thread, NULL, answer, NULL))
        abort();
    exchange(rounds / 2);
    double parent = parent_seconds();
    double start = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    exchange(rounds);
    printf("{\"target\": %f, \"profiler\": %f}\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID) - start,
           parent_seconds() - parent);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    if (strcmp(argv[1], "spin") == 0)
        spin(strtod(argv[2], NULL));
    else
        switch_often(strtol(argv[2], NULL, 10));
    return 0;
}
