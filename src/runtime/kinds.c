#include "runtime/kinds.h"

const char *sample_kind_name(enum sample_kind kind) {
    static const char *const names[KIND_COUNT] = {
        [KIND_CPU] = "cpu", [KIND_WALL] = "wall",   [KIND_OFFCPU] = "offcpu", [KIND_LOCK] = "lock",
        [KIND_IO] = "io",   [KIND_ALLOC] = "alloc", [KIND_HEAP] = "heap",
    };
    return names[kind];
}
