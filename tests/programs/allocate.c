// Allocates known amounts, each from a function of its own.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define STEP __attribute__((noinline, noclone))
#define MEGABYTE 1000000L

static void *volatile last;

static void churn(long total, long size) {
    for (long done = 0; done < total; done += size)
        free(last = malloc(size));
}

STEP static void large_pieces(void) {
    churn(3000 * MEGABYTE, MEGABYTE);
    last = NULL;
}

STEP static void small_pieces(void) {
    churn(1000 * MEGABYTE, 100);
    last = NULL;
}

STEP static void never_freed(void) {
    for (int i = 0; i < 200; i++)
        last = malloc(MEGABYTE);
}

STEP static void freed_later(void) {
    static void *held[300];
    for (int i = 0; i < 300; i++)
        held[i] = malloc(MEGABYTE);
    for (int i = 0; i < 300; i++)
        free(held[i]);
}

// Pieces of 10 MB are all but certain to be sampled, and each then stands for itself.
STEP static void by_other_calls(void) {
    void *aligned = NULL;
    free(last = calloc(10, MEGABYTE));
    free(last = realloc(last = malloc(1), 10 * MEGABYTE));
    free(last = aligned_alloc(64, 10 * MEGABYTE));
    if (posix_memalign(&aligned, 64, 10 * MEGABYTE) == 0)
        free(last = aligned);
}

STEP static void *in_thread(void *unused) {
    last = malloc(10 * MEGABYTE);
    return unused;
}

STEP static void at_depth(int depth) {
    volatile char frame[200];
    frame[0] = 0;
    if (depth)
        at_depth(depth - 1);
    else
        last = malloc(10 * MEGABYTE);
    frame[1] = frame[0];
}

STEP static void in_coroutine(void) {
    last = malloc(10 * MEGABYTE);
}

STEP static void in_child(void *inherited) {
    free(inherited);
    last = malloc(10 * MEGABYTE);
}

STEP static void *in_parent(void) {
    return last = malloc(10 * MEGABYTE);
}

static void everywhere(void) {
    by_other_calls();
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    at_depth(600);
#ifdef __GLIBC__
    static char stack[1 << 16];
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, in_coroutine, 0);
    swapcontext(&caller, &coroutine);
#endif
    void *block = in_parent();
    if (fork() == 0) {
        in_child(block);
        _exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "amounts";
    if (strcmp(mode, "everywhere") == 0) {
        everywhere();
        return 0;
    }
    if (strcmp(mode, "exec") == 0) {
        never_freed();
        execl(argv[0], argv[0], "everywhere", NULL);
    }
    if (strcmp(mode, "wait") == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        getchar();
    }
    never_freed();
    freed_later();
    large_pieces();
    small_pieces();
    puts("done");
    fflush(stdout);
}
