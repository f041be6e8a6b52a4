// Measures what a profiler adds to allocation-heavy work, in a way that a noisy machine cannot blur: slices of a few
// milliseconds call malloc() and, in turn, glibc's own name for it, which no profiler hooks. Prints the median ratio.
//
//     churn tree   fills a search tree with strings and frees it, over and over
//     churn bare   does nothing but allocate and free
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define INLINE static inline __attribute__((always_inline))

enum {
    PAIRS = 101,
    NODES = 100
};

void *__libc_malloc(size_t size);
void __libc_free(void *address);

struct node {
    struct node *children[2];
    char *text;
};

INLINE void fill_tree(unsigned *key, void *(*allocate)(size_t), void (*release)(void *)) {
    struct node *root = NULL, *nodes[NODES];
    for (int i = 0; i < NODES; i++) {
        *key = *key * 1103515245 + 12345;
        size_t length = 16 + (*key >> 24);
        char *text = memset(allocate(length + 1), 'x', length);
        for (int digit = 0; digit < 8; digit++)
            text[digit] = (char)('a' + (*key >> 4 * digit & 15));
        text[length] = '\0';
        struct node **place = &root;
        while (*place)
            place = &(*place)->children[strcmp(text, (*place)->text) > 0];
        nodes[i] = *place = allocate(sizeof(struct node));
        **place = (struct node){.text = text};
    }
    for (int i = 0; i < NODES; i++) {
        release(nodes[i]->text);
        release(nodes[i]);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

INLINE double time_slice(int is_bare, unsigned key, void *(*allocate)(size_t), void (*release)(void *)) {
    static void *volatile last;
    double start = now();
    for (int i = 0; is_bare && i < 300000; i++)
        release(last = allocate(64));
    for (int i = 0; !is_bare && i < 250; i++)
        fill_tree(&key, allocate, release);
    return now() - start;
}

static int by_value(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

int main(int argc, char **argv) {
    int is_bare = argc > 1 && strcmp(argv[1], "bare") == 0;
    double ratios[PAIRS];
    for (unsigned i = 0; i < PAIRS; i++) {
        double hooked = time_slice(is_bare, i, malloc, free);
        ratios[i] = hooked / time_slice(is_bare, i, __libc_malloc, __libc_free);
    }
    qsort(ratios, PAIRS, sizeof(*ratios), by_value);
    printf("%f\n", ratios[PAIRS / 2]);
}
