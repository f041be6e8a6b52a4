#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

_Noreturn void out_of_memory(void) {
    fputs("wick: out of memory; select less (--since, --last) or allow wick more memory\n", stderr);
    _exit(1);
}

static void *checked(void *memory) {
    if (!memory)
        out_of_memory();
    return memory;
}

void *xmalloc(size_t size) {
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xrealloc(void *memory, size_t count, size_t size) {
    return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text) {
    return checked(strdup(text));
}

char *xasprintf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}
