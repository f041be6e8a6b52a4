// The names and line tables of a JVM's methods, remembered by the address of their Method.
#pragma once

#include "runtime/hotspot/jvm.h"

struct java_line {
    uint32_t bytecode_index;
    uint32_t line;
};

// What tells a Method from one that is later given its address.
struct java_method_identity {
    uint64_t const_method;
    uint64_t pool;
    uint64_t class_symbol;
    uint64_t name_symbol;
};

struct java_method {
    struct java_method_identity identity;
    uint64_t found_ns, checked_ns;
    uint64_t checked_unloaded_count;
    char *name; // java.util.HashMap.put
    char *package;
    char *file; // may be NULL
    uint64_t bytecode;
    uint32_t bytecode_size;
    uint32_t first_line;
    VECTOR(struct java_line) lines;
};

// The method at `address` at about `time_ns`, or NULL. It lasts until the next call for that address at another time.
const struct java_method *jvm_find_method(struct jvm *jvm, uint64_t address, uint64_t time_ns);

// Until when its address is taken to be still its own, unless a class is unloaded.
int64_t java_method_trusted_until(const struct jvm *jvm, const struct java_method *method);

// A frame in `method`, which may be NULL. An index outside its bytecode gives its first line.
struct named_frame java_method_frame(const struct java_method *method, uint64_t bytecode_index, enum frame_tier tier);

void jvm_free_methods(struct jvm *jvm);
