#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

// The enclosing variadic function's arguments, formatted into a string that the caller frees.
#define FORMATTED(format)                                 \
    ({                                                    \
        va_list arguments;                                \
        va_start(arguments, format);                      \
        char *formatted = NULL;                           \
        if (vasprintf(&formatted, format, arguments) < 0) \
            out_of_memory();                              \
        va_end(arguments);                                \
        formatted;                                        \
    })

static struct error *create(enum error_kind kind, int code, char *message) {
    struct error *error = xmalloc(sizeof(*error));
    *error = (struct error){.kind = kind, .code = code, .message = message};
    return error;
}

static struct error *replace_message(struct error *error, char *message) {
    free(error->message);
    error->message = message;
    return error;
}

struct error *error_new(const char *format, ...) {
    return create(ERROR_FAILURE, 0, FORMATTED(format));
}

struct error *error_usage(const char *format, ...) {
    return create(ERROR_USAGE, 0, FORMATTED(format));
}

struct error *error_limit(const char *format, ...) {
    return create(ERROR_LIMIT, 0, FORMATTED(format));
}

struct error *error_errno(int code, const char *format, ...) {
    AUTO_FREE char *context = FORMATTED(format);
    return create(ERROR_FAILURE, code, xasprintf("%s: %s", context, strerror(code)));
}

struct error *error_wrap(struct error *error, const char *format, ...) {
    if (!error)
        return NULL;
    AUTO_FREE char *context = FORMATTED(format);
    return replace_message(error, xasprintf("%s: %s", context, error->message));
}

struct error *error_advise(struct error *error, const char *format, ...) {
    if (!error)
        return NULL;
    AUTO_FREE char *advice = FORMATTED(format);
    return replace_message(error, xasprintf("%s; %s", error->message, advice));
}

struct error *error_first(struct error *first, struct error *second) {
    if (!first)
        return second;
    error_free(second);
    return first;
}

void error_free(struct error *error) {
    if (!error)
        return;
    free(error->message);
    free(error);
}
