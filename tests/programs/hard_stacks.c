// hard_stacks MODE: spends its time below frames that are hard to unwind.
//
//   all      each of the functions called by `all` in turn
//   brief    spends 0.8 s in 400 threads, one after the other
//   threads  says "ready", then starts short threads from short threads until standard input ends; for each line of
//            input it lets a thread spend 0.3 s in `measured`, and says "done"
#define _GNU_SOURCE
#include "burn.h"

#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHARE 0.12
// Keeps a call from becoming a jump.
#define RETURN_HERE() __asm__ volatile("" ::: "memory")

OWN_FRAME static void work(void) {
    BURN(SHARE);
}

OWN_FRAME static void descend(int depth) {
    if (depth > 1)
        descend(depth - 1);
    else
        work();
    RETURN_HERE();
}

OWN_FRAME static void very_deep(void) {
    descend(2400);
    RETURN_HERE();
}

OWN_FRAME static void handler(int signal) {
    (void)signal;
    work();
    RETURN_HERE();
}

OWN_FRAME static void signalled(void) {
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    RETURN_HERE();
}

OWN_FRAME static void realigned(size_t size) {
    _Alignas(256) volatile char aligned[256];
    volatile char *varying = alloca(size);
    aligned[0] = varying[0] = 1;
    work();
    aligned[1] = aligned[0];
}

// With LD_BIND_NOT set, every call also goes through the PLT and the dynamic linker's resolver.
OWN_FRAME static void through_the_linker(void) {
    for (double until = thread_seconds() + 2 * SHARE; thread_seconds() < until;) {
        for (int i = 0; i < 1000; i++)
            clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
    }
}

OWN_FRAME static void spawning(void) {
    for (double until = thread_seconds() + SHARE / 4; thread_seconds() < until;) {
        pid_t child = vfork();
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
}

// They lie below the C library, which then comes late in a long list.
static void map_much_code(void) {
    int program = open("/proc/self/exe", O_RDONLY);
    for (int i = 0; i < 300; i++) {
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, program, 4096) == MAP_FAILED)
            abort();
    }
}

static void all(void) {
    map_much_code();
    through_the_linker();
    signalled();
    realigned(1000);
    spawning();
    very_deep();
}

static sem_t wanted;
static sem_t finished;

OWN_FRAME static void measured(void) {
    BURN(0.3);
}

// Each thread starts the next, so all later ones inherit whatever events were on their forebears.
static void *relay(void *unused) {
    pthread_detach(pthread_self());
    if (sem_trywait(&wanted) == 0) {
        measured();
        sem_post(&finished);
    }
    usleep(50);
    pthread_t next;
    if (pthread_create(&next, NULL, relay, NULL) != 0)
        abort();
    usleep(5000);
    return unused;
}

static void threads(void) {
    pthread_t first;
    if (sem_init(&wanted, 0, 0) != 0 || sem_init(&finished, 0, 0) != 0 ||
        pthread_create(&first, NULL, relay, NULL) != 0)
        abort();
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        sem_post(&wanted);
        sem_wait(&finished);
        puts("done");
    }
}

OWN_FRAME static void *briefly(void *unused) {
    BURN(0.002);
    return unused;
}

static void brief(void) {
    for (int i = 0; i < 400; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, briefly, NULL) != 0 || pthread_join(thread, NULL) != 0)
            abort();
    }
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "threads") == 0)
        threads();
    else if (argc == 2 && strcmp(argv[1], "brief") == 0)
        brief();
    else
        all();
    return 0;
}
