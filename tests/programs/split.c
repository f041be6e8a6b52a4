// split SECONDS: spends 60% of its CPU time in `sixty`, 30% in `thirty` below libc's qsort, and 10% in `ten`,
// 600 frames deep. Prints the shares that it measured itself, as JSON.
#include "burn.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEPTH = 600
};

static double round_seconds;
static double spent[3];

OWN_FRAME static void sixty(void) {
    BURN(0.6 * round_seconds);
}

OWN_FRAME static int thirty(const void *left, const void *right) {
    BURN(0.3 * round_seconds);
    return *(const int *)left - *(const int *)right;
}

OWN_FRAME static void ten(void) {
    BURN(0.1 * round_seconds);
}

OWN_FRAME static void descend(int depth) {
    if (depth > 1)
        descend(depth - 1);
    else
        ten();
    __asm__ volatile(""); // no tail call
}

int main(int argc, char **argv) {
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    round_seconds = seconds < 1 ? seconds / 4 : 0.25;
    while (thread_seconds() < seconds) {
        int pair[] = {2, 1};
        double start = thread_seconds();
        sixty();
        double after_sixty = thread_seconds();
        qsort(pair, 2, sizeof *pair, thirty);
        double after_thirty = thread_seconds();
        descend(DEPTH);
        spent[0] += after_sixty - start;
        spent[1] += after_thirty - after_sixty;
        spent[2] += thread_seconds() - after_thirty;
    }
    double all = spent[0] + spent[1] + spent[2];
    printf("{\"sixty\": %f, \"thirty\": %f, \"ten\": %f, \"seconds\": %f}\n", spent[0] / all, spent[1] / all,
           spent[2] / all, all);
    return 0;
}
