#include "runtime/runtime.h"

#include <stdarg.h>
#include <stdio.h>

extern const struct runtime runtime_python;
extern const struct runtime runtime_v8;
extern const struct runtime runtime_hotspot;
extern const struct runtime runtime_go;
extern const struct runtime runtime_jitmap;

const struct runtime *const runtimes[RUNTIME_COUNT] = {
    &runtime_python, &runtime_v8, &runtime_hotspot, &runtime_go, &runtime_jitmap,
};

void runtime_warn(const struct runtime_recording *recording, const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    recording->sink.warn(recording->sink.context, message);
}
