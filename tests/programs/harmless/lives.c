// The awkward ways in which threads and processes begin and end. Each finishes by burning CPU in last_act().
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char **own_arguments;
static volatile long sink;

static inline __attribute__((always_inline)) void burn(long microseconds) {
    struct timespec start;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (int i = 0; i < 20000; i++)
            sink += i;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 < microseconds);
}

__attribute__((noinline)) static void last_act(void) {
    burn(300000);
}

static void *exec_again(void *unused) {
    char left[16];
    snprintf(left, sizeof left, "%d", atoi(own_arguments[2]) - 1);
    burn(500);
    execl(own_arguments[0], own_arguments[0], "exec-from-thread", left, NULL);
    return unused;
}

static void *bystander(void *unused) {
    burn(10000000);
    return unused;
}

static void exec_from_thread(void) {
    if (atoi(own_arguments[2]) == 0)
        return;
    pthread_create(&(pthread_t){0}, NULL, bystander, NULL);
    pthread_create(&(pthread_t){0}, NULL, exec_again, NULL);
    bystander(NULL);
    exit(1);
}

static void *outlive_main(void *unused) {
    last_act();
    exit(7);
    return unused;
}

// Its parent is gone before any tick can see it.
static void start_daemon(void) {
    int done[2];
    if (pipe(done) != 0)
        exit(1);
    if (fork() == 0) {
        if (fork() == 0)
            last_act();
        _exit(0);
    }
    close(done[1]);
    wait(NULL);
    exit(read(done[0], &(char){0}, 1) == 0 ? 7 : 1);
}

// alloca() hides from the prologue where the frame pointer is.
__attribute__((noinline)) static void sleep_below_alloca(size_t size) {
    volatile char *room = __builtin_alloca(size);
    room[0] = 0;
    usleep(300000);
    sink += room[0];
}

static void sleep_and_count_wakings(size_t size) {
    struct rusage before;
    struct rusage after;
    sleep_below_alloca(size);
    getrusage(RUSAGE_THREAD, &before);
    sleep_below_alloca(size);
    getrusage(RUSAGE_THREAD, &after);
    printf("%ld\n", after.ru_nvcsw - before.ru_nvcsw);
    exit(7);
}

int main(int count, char **arguments) {
    own_arguments = arguments;
    if (strcmp(arguments[1], "exec-from-thread") == 0)
        exec_from_thread();
    if (strcmp(arguments[1], "daemon") == 0)
        start_daemon();
    if (strcmp(arguments[1], "sleep") == 0)
        sleep_and_count_wakings((size_t)count * 1000);
    if (strcmp(arguments[1], "main-exits") == 0) {
        pthread_create(&(pthread_t){0}, NULL, outlive_main, NULL);
        burn(30000);
        pthread_exit(NULL);
    }
    last_act();
    return 7;
}
