// The grammar of a folded line, and what a file's first lines tell about the rest.
#pragma once

#include "format/format.h"

struct folded_line {
    struct str stack;
    amount value;
};

bool folded_parse_line(struct str text, struct folded_line *line);
// Removes the number that ends `line`.
bool folded_take_value(struct str *line, amount *value);

// `head` is the file's first DETECT_BYTES.
enum confidence folded_detect(struct str head);
bool folded_has_two_columns(struct str head);
// The length of the lines above the first real stack, as far as the last title among them that ends in a number.
size_t folded_title_length(struct str head, uint64_t *line_count);
