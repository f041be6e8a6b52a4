// waiting MODE: waits in known ways, and prints as JSON the seconds that each function spent off the CPU.
//
//   known     a 600 ms sleep, a 400 ms mutex wait, a 300 ms pipe read and a 300 ms wait on a condition
//   switches  many thousands of short waits on a pipe, with a few long sleeps among them
//   crowded   two threads that compute on one CPU
//   transfer  moves known numbers of bytes in small and in large calls
//   stuck     says "ready" and blocks for good: one thread on a mutex, the other on standard input
#define _GNU_SOURCE
#include "burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t is_holding;
static int there[2];
static int back[2];

static double wall_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double seconds_off_cpu(void (*function)(void)) {
    double start = wall_seconds() - thread_seconds();
    function();
    return wall_seconds() - thread_seconds() - start;
}

static void require(bool holds) {
    if (!holds)
        abort();
}

static pthread_t start_thread(void *(*function)(void *)) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, function, NULL) == 0);
    return thread;
}

OWN_FRAME static void take_a_nap(void) {
    require(usleep(600000) == 0);
}

OWN_FRAME static void want_the_mutex(void) {
    require(pthread_mutex_lock(&mutex) == 0);
}

OWN_FRAME static void read_the_pipe(void) {
    char bytes[1000];
    require(read(back[0], bytes, sizeof bytes) == sizeof bytes);
}

OWN_FRAME static void await_the_condition(void) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + 300000000) / 1000000000;
    until.tv_nsec = (until.tv_nsec + 300000000) % 1000000000;
    require(pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &until) != 0);
}

static void *hold_then_write(void *unused) {
    static const char bytes[1000];
    pthread_mutex_lock(&mutex);
    sem_post(&is_holding);
    usleep(400000);
    pthread_mutex_unlock(&mutex);
    usleep(300000);
    require(write(back[1], bytes, sizeof bytes) == sizeof bytes);
    return unused;
}

static void known(void) {
    printf("{\"take_a_nap\": %f, ", seconds_off_cpu(take_a_nap));
    start_thread(hold_then_write);
    sem_wait(&is_holding);
    printf("\"want_the_mutex\": %f, ", seconds_off_cpu(want_the_mutex));
    printf("\"read_the_pipe\": %f, ", seconds_off_cpu(read_the_pipe));
    printf("\"await_the_condition\": %f}\n", seconds_off_cpu(await_the_condition));
}

static void *answer(void *unused) {
    for (char byte; read(there[0], &byte, 1) == 1;) {
        for (double until = wall_seconds() + 50e-6; wall_seconds() < until;)
            continue;
        require(write(back[1], &byte, 1) == 1);
    }
    return unused;
}

OWN_FRAME static void ask_often(void) {
    for (int i = 0; i < 3000; i++) {
        char byte = 0;
        require(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
    }
}

OWN_FRAME static void rest_rarely(void) {
    require(usleep(120000) == 0);
}

static void switches(void) {
    double asking = 0;
    double resting = 0;
    start_thread(answer);
    for (int round = 0; round < 5; round++) {
        asking += seconds_off_cpu(ask_often);
        resting += seconds_off_cpu(rest_rarely);
    }
    printf("{\"ask_often\": %f, \"rest_rarely\": %f}\n", asking, resting);
}

OWN_FRAME static void compete(void) {
    BURN(0.3);
}

static void *rival(void *unused) {
    BURN(0.3);
    return unused;
}

static void crowded(void) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
    pthread_t thread = start_thread(rival);
    printf("{\"compete\": %f}\n", seconds_off_cpu(compete));
    pthread_join(thread, NULL);
}

OWN_FRAME static void write_small(int sink) {
    for (int i = 0; i < 1000000; i++)
        require(write(sink, "0123456789", 10) == 10);
}

OWN_FRAME static void read_large(int source) {
    static char bytes[4 << 20];
    for (int i = 0; i < 8; i++)
        require(read(source, bytes, sizeof bytes) == sizeof bytes);
}

static void transfer(void) {
    write_small(open("/dev/null", O_WRONLY));
    read_large(open("/dev/zero", O_RDONLY));
    printf("{\"write_small\": %d, \"read_large\": %d}\n", 10000000, 32 << 20);
}

static void *queue_up(void *unused) {
    want_the_mutex();
    return unused;
}

OWN_FRAME static void read_the_input(void) {
    char byte;
    require(read(STDIN_FILENO, &byte, 1) >= 0);
}

static void stuck(void) {
    pthread_mutex_lock(&mutex);
    start_thread(queue_up);
    puts("ready");
    fflush(stdout);
    read_the_input();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        {"known", known}, {"switches", switches}, {"crowded", crowded}, {"transfer", transfer}, {"stuck", stuck}};
    require(pipe(there) == 0 && pipe(back) == 0 && sem_init(&is_holding, 0, 0) == 0);
    for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof modes[0]; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
