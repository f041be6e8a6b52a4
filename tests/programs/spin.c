// spin SECONDS [ENDING]: prints "ready", spends that much CPU time in `work`, and ends in one of these ways:
//   a number   exits with it
//   crash      dies of SIGSEGV
//   stay       prints "done" and waits for the end of standard input
//   headless   does the work in a thread, after the main thread has exited
//   signals    stops at the first SIGINT, and exits with the number of them that came
#include "burn.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static double seconds;
static volatile sig_atomic_t interrupts;

static void count_interrupt(int signal) {
    (void)signal;
    interrupts++;
}

OWN_FRAME static void *work(void *unused) {
    puts("ready");
    fflush(stdout);
    while (thread_seconds() < seconds && !interrupts)
        BURN(0.002);
    return unused;
}

int main(int argc, char **argv) {
    seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    const char *ending = argc > 2 ? argv[2] : "0";
    if (strcmp(ending, "headless") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_exit(NULL);
    }
    if (strcmp(ending, "signals") == 0)
        signal(SIGINT, count_interrupt);
    work(NULL);
    if (interrupts) {
        usleep(400000); // time for a second one, which must not come
        return interrupts;
    }
    if (strcmp(ending, "crash") == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        raise(SIGSEGV);
    }
    if (strcmp(ending, "stay") == 0) {
        puts("done");
        fflush(stdout);
        while (getchar() != EOF)
            continue;
    }
    return (int)strtol(ending, NULL, 10);
}
