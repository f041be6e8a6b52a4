// Loads a heavy library when it is first needed, so that commands which never use it start at once.
//
//     #define FUNCTIONS(X) X(curl_easy_init) X(curl_easy_perform)
//     static struct { FUNCTIONS(LIBRARY_POINTER) } library;
//     static const char *const names[] = {FUNCTIONS(LIBRARY_NAME)};
//     shared_library_load("libcurl.so.4", names, ARRAY_SIZE(names), &library);
#pragma once

#include "base/error.h"

#define LIBRARY_POINTER(function) __typeof__(function) *(function);
#define LIBRARY_NAME(function) #function,

// Fills `table`, a struct of `count` function pointers. The library stays loaded.
MUST_USE struct error *shared_library_load(const char *file, const char *const *names, size_t count, void *table);
