// Folded stacks: "root;...;leaf value" lines.
#pragma once

#include "format/format.h"

extern const struct format format_folded;

// The kinds that the two columns of a differential file become.
#define FOLDED_BEFORE "before"
#define FOLDED_AFTER "after"

// In byte order. In a name, ';' becomes ':' and a control character becomes '?'.
MUST_USE struct error *folded_write(const struct profile *profile, const struct write_options *options,
                                    struct buffer *out);
