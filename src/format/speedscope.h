// speedscope's own format (https://www.speedscope.app/file-format-schema.json).
#pragma once

#include "format/format.h"

// One sampled profile for each thread, in time order.
MUST_USE struct error *speedscope_write(const struct profile *profile, const struct write_options *options,
                                        struct buffer *out);
