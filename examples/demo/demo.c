// What `make demo` records: a small report generator that counts words in made-up text. Its flame graph shows its own
// functions, the C library calling back into them, and the kernel.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static

enum {
    WORD_COUNT = 50000,
    WORD_SIZE = 8
};

static char words[WORD_COUNT][WORD_SIZE];

STEP void invent_words(uint64_t seed) {
    for (size_t i = 0; i < WORD_COUNT; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        snprintf(words[i], WORD_SIZE, "w%u", (unsigned)(seed >> 50));
    }
}

static int compare_words(const void *left, const void *right) {
    return strcmp(left, right);
}

STEP size_t write_counts(int output) {
    size_t distinct = 0;
    for (size_t first = 0, next = 0; first < WORD_COUNT; first = next, distinct++) {
        while (next < WORD_COUNT && strcmp(words[first], words[next]) == 0)
            next++;
        // One system call a line is the waste to be found in the graph.
        dprintf(output, "%s %zu\n", words[first], next - first);
    }
    return distinct;
}

STEP size_t make_report(int output, uint64_t seed) {
    invent_words(seed);
    qsort(words, WORD_COUNT, WORD_SIZE, compare_words);
    return write_counts(output);
}

int main(void) {
    int output = open("/dev/null", O_WRONLY);
    size_t lines = 0;
    for (uint64_t report = 0; clock() < 2 * CLOCKS_PER_SEC; report++)
        lines += make_report(output, report);
    printf("wrote %zu lines\n", lines);
    return close(output) != 0;
}
