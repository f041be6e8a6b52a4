// Allocation-heavy work, which prints the CPU time that it took.
//
//     churn tree   fills a search tree with strings and frees it, over and over
//     churn bare   does nothing but malloc() and free()
#define _GNU_SOURCE
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int compare(const void *left, const void *right) {
    return strcmp(left, right);
}

static void fill_trees(void) {
    unsigned key = 1;
    for (int round = 0; round < 30000; round++) {
        void *tree = NULL;
        for (int i = 0; i < 100; i++) {
            key = key * 1103515245 + 12345;
            size_t length = 16 + (key >> 24);
            char *text = memset(malloc(length + 1), 'x', length);
            for (int digit = 0; digit < 8; digit++)
                text[digit] = (char)('a' + (key >> 4 * digit & 15));
            text[length] = '\0';
            tsearch(text, &tree, compare);
        }
        tdestroy(tree, free);
    }
}

static void only_allocate(void) {
    static void *volatile last;
    for (int i = 0; i < 50000000; i++)
        free(last = malloc(64));
}

int main(int argc, char **argv) {
    clock_t start = clock();
    if (argc > 1 && strcmp(argv[1], "bare") == 0)
        only_allocate();
    else
        fill_trees();
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}
