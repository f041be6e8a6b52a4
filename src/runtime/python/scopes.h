// Qualified names for CPython before 3.11, whose code objects know only a function's bare name.
// The classes and functions around it are read off the indentation of its source file.
#pragma once

#include "base/buffer.h"

// Appends what __qualname__ has before `name`, such as "Ledger." or "main.<locals>.", for the code that starts on
// `first_line`. It appends nothing unless that line, after any decorators, really defines `name`.
void python_add_scopes(struct str source, struct str name, uint32_t first_line, struct buffer *out);
