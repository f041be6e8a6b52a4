// Hard cases for a recorder. Each prints "finished" if nothing disturbed it.
//   stress threads COUNT        that many threads, all alive at once, each working a little and a few a lot
//   stress storm COUNT PROGRAM  forks that many children; half work, and half exec `PROGRAM 0.002`
//   stress dlopen COUNT A B     loads and unloads two libraries in turn, calling `run` in each from its own caller
//   stress chatter COUNT A      two threads wake each other that often; then it loads A and calls its `run`
//   stress hold LIBRARY         loads it, prints "ready" and calls its `run` for a minute
#include "burn.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SMALL_STACK = 64 << 10,
    CHILDREN_AT_ONCE = 4
};

static pthread_barrier_t barrier;

static void check(int condition, const char *what) {
    if (!condition) {
        perror(what);
        exit(1);
    }
}

OWN_FRAME static void *thread_work(void *is_busy) {
    pthread_barrier_wait(&barrier);
    BURN(is_busy ? 0.2 : 0.0002);
    pthread_barrier_wait(&barrier);
    return NULL;
}

static void many_threads(int count) {
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (int i = 0; i < count; i++)
        check(pthread_create(&threads[i], &attributes, thread_work, i % 700 == 0 ? threads : NULL) == 0,
              "pthread_create");
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

OWN_FRAME static void child_work(void) {
    BURN(0.002);
}

static void reap(void) {
    int status = 0;
    check(wait(&status) > 0 && status == 0, "a child");
}

static void storm(int count, const char *program) {
    for (int i = 0; i < count + CHILDREN_AT_ONCE; i++) {
        if (i >= CHILDREN_AT_ONCE)
            reap();
        if (i >= count || fork() != 0)
            continue;
        if (i % 2 == 0) {
            child_work();
            _exit(0);
        }
        execl(program, program, "0.002", NULL);
        _exit(1);
    }
}

static void load_and_run(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    check(library != NULL, path);
    ((void (*)(void))dlsym(library, "run"))();
    dlclose(library);
}

OWN_FRAME static void call_first(const char *path) {
    load_and_run(path);
    __asm__ volatile("");
}

OWN_FRAME static void call_second(const char *path) {
    load_and_run(path);
    __asm__ volatile("nop");
}

static sem_t turns[2];

OWN_FRAME static void take_turns(int side, int count) {
    for (int i = 0; i < count; i++) {
        sem_wait(&turns[side]);
        sem_post(&turns[!side]);
        usleep(1);
    }
}

static void *answer(void *count) {
    take_turns(1, *(const int *)count);
    return NULL;
}

static void chatter(int count, const char *library) {
    pthread_t thread;
    sem_init(&turns[0], 0, 1);
    sem_init(&turns[1], 0, 0);
    check(pthread_create(&thread, NULL, answer, &count) == 0, "pthread_create");
    take_turns(0, count);
    pthread_join(thread, NULL);
    for (double until = thread_seconds() + 0.4; thread_seconds() < until;)
        call_first(library);
}

static void hold(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    check(library != NULL, path);
    void (*run)(void) = (void (*)(void))dlsym(library, "run");
    puts("ready");
    fflush(stdout);
    while (thread_seconds() < 60)
        run();
}

int main(int argc, char **argv) {
    int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (argc == 3 && strcmp(argv[1], "threads") == 0) {
        many_threads(count);
    } else if (argc == 4 && strcmp(argv[1], "storm") == 0) {
        storm(count, argv[3]);
    } else if (argc == 5 && strcmp(argv[1], "dlopen") == 0) {
        for (int i = 0; i < count; i++) {
            call_first(argv[3]);
            call_second(argv[4]);
        }
    } else if (argc == 4 && strcmp(argv[1], "chatter") == 0) {
        chatter(count, argv[3]);
    } else if (argc == 3 && strcmp(argv[1], "hold") == 0) {
        hold(argv[2]);
    } else {
        return 2;
    }
    puts("finished");
    return 0;
}
