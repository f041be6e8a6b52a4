// The kinds of sample that wick can record.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum sample_kind {
    KIND_CPU,    // weight: ns
    KIND_WALL,   // ns
    KIND_OFFCPU, // ns
    KIND_LOCK,   // ns
    KIND_IO,     // ns, with bytes as the second measure
    KIND_ALLOC,  // bytes, with objects as the second measure
    KIND_HEAP,   // bytes, with objects as the second measure
    KIND_COUNT,
};

typedef uint32_t kind_set;

#define KIND_BIT(kind) ((kind_set)1 << (kind))

static inline bool kinds_have(kind_set kinds, enum sample_kind kind) {
    return (kinds & KIND_BIT(kind)) != 0;
}

// The name that `-e` takes.
const char *sample_kind_name(enum sample_kind kind);
