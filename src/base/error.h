// A failure is a `struct error *`; NULL is success. It gathers context on its way up and is printed once, by the
// command line. Whoever receives one returns it or frees it.
#pragma once

#include "base/compiler.h"

enum error_kind {
    ERROR_FAILURE,
    ERROR_USAGE, // the user's flags are wrong: exit status 2
    ERROR_LIMIT, // input past a stated limit
};

struct error {
    enum error_kind kind;
    int code; // errno, or 0
    char *message;
};

MUST_USE struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2);
MUST_USE struct error *error_usage(const char *format, ...) PRINTF_LIKE(1, 2);
MUST_USE struct error *error_limit(const char *format, ...) PRINTF_LIKE(1, 2);
// "FORMAT: what `code` means".
MUST_USE struct error *error_errno(int code, const char *format, ...) PRINTF_LIKE(2, 3);
// Puts "FORMAT: " before the message. NULL stays NULL.
MUST_USE struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
// Puts "; FORMAT" after the message, for the remedy. NULL stays NULL.
MUST_USE struct error *error_advise(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
// The first of two errors that is not NULL; the other is freed.
MUST_USE struct error *error_first(struct error *first, struct error *second);
void error_free(struct error *error);

// Returns from the calling function when `call` fails.
#define TRY(call)                         \
    do {                                  \
        struct error *try_error = (call); \
        if (UNLIKELY(try_error))          \
            return try_error;             \
    } while (0)
