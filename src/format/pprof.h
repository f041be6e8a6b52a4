// pprof, the format of Go's profiler and of many others.
#pragma once

#include "format/format.h"

extern const struct format format_pprof;

struct pprof_encoding {
    struct measure measure; // the default sample type
    bool only_that_kind;
    bool has_labels;
};

// Adds an uncompressed Profile message to a buffer in memory. Weights are rounded to whole numbers.
void pprof_encode(const struct profile *profile, const struct pprof_encoding *encoding, struct buffer *out);
