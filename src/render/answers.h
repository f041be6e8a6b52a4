// What `wick diff` and `wick explain` write.
#pragma once

#include "analyze/explain.h"

struct text_style {
    size_t width; // of the terminal, or 0
    bool in_color;
};

void diff_write_table(const struct diff *diff, size_t most_rows, struct text_style style, struct buffer *out);
void diff_write_json(const struct diff *diff, size_t most_rows, struct buffer *out);
// `keep_lines` is as the diff was built.
MUST_USE struct error *diff_write_svg(const struct diff *diff, bool keep_lines, const char *title, struct buffer *out);

void findings_write_text(const finding_vector *findings, struct text_style style, struct buffer *out);
void findings_write_json(const finding_vector *findings, const struct profile *profile, struct buffer *out);
