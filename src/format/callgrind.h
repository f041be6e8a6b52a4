// The format of Valgrind's callgrind, which Xdebug also writes and KCachegrind reads.
#pragma once

#include "format/format.h"

MUST_USE struct error *callgrind_write(const struct profile *profile, const struct write_options *options,
                                       struct buffer *out);
