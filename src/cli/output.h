// Where a command's result goes: standard output, or a file whose extension names its format.
#pragma once

#include "format/format.h"

struct buffer standard_output(void);
// Flushes and frees it.
MUST_USE struct error *standard_output_close(struct buffer *out);

// By `format_name`, or by the path's extension if that is NULL; .html and .svg included. An unknown one is a usage
// error, so call this before any long work. `(*format)->writer_needs` says what the profile must keep.
MUST_USE struct error *output_format(const char *path, const char *format_name, const struct format **format);
// All or nothing; "-" is standard output.
MUST_USE struct error *output_write(const char *path, const struct format *format, const struct profile *profile,
                                    const struct write_options *options);
