// Tidying the symbols that perf, DTrace and their kin print.
#pragma once

#include "base/buffer.h"

// Without a trailing "+0x1c" or "+28".
struct str symbol_without_offset(struct str symbol);
// Adds the symbol without its parameter lists. Parentheses that belong to the name stay: those of template arguments,
// `operator()`, "(anonymous namespace)" and Go's receivers.
void symbol_add_without_parameters(struct buffer *out, struct str symbol);
// Adds a half-demangled Rust symbol without its hash and with escapes such as $LT$ undone; any other, as it is.
void symbol_add_rust_unescaped(struct buffer *out, struct str symbol);
// Whether perf's or a tracer's name for a module is that of the kernel or one of its modules.
bool module_is_kernel(struct str module);
