#include "format/otlp_schema.h"

const struct otlp_label_name otlp_label_names[] = {
    {"service", "service.name", .is_resource = true},
    {"version", "service.version", .is_resource = true},
    {"host", "host.name", .is_resource = true},
    {"container", "container.id", .is_resource = true},
    {"process", "process.executable.name"},
    {"pid", "process.pid", .is_integer = true},
    {"thread", "thread.name"},
    {"tid", "thread.id", .is_integer = true},
    {0},
};

const char *const otlp_frame_types[FRAME_KIND_COUNT] = {
    [FRAME_NATIVE] = "native", [FRAME_KERNEL] = "kernel", [FRAME_PYTHON] = "cpython",
    [FRAME_JS] = "v8js",       [FRAME_JAVA] = "jvm",      [FRAME_GO] = "go",
};
