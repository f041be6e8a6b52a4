// A ranking of functions, for a person or for a script.
#pragma once

#include "analyze/top.h"

// A heading and at most `most_rows` rows. Lines fit `width` columns, unless that is 0.
void top_write_table(const struct top *top, size_t most_rows, size_t width, bool in_color, struct buffer *out);
void top_write_json(const struct top *top, size_t most_rows, struct buffer *out);
