// Symbol names as their languages write them.
#pragma once

#include "base/buffer.h"

// Adds a C++ or Rust name without its parameters, hash or clone suffix. Other names lose only the suffix.
void demangle(const char *name, struct buffer *out);

// The next two are simple enough to run outside a worker.
static inline bool name_is_mangled(const char *name) {
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

// Compilers split and specialise functions: `parse.cold` and `parse.isra.0` are both `parse`.
struct str name_without_clone_suffix(struct str name);
