// UTF-8, in which wick holds all text.
#pragma once

#include "base/buffer.h"

// A surrogate or a number past Unicode becomes U+FFFD.
void utf8_encode(struct buffer *out, uint32_t code_point);
bool utf8_is_valid(struct str text);
// Removes and returns the first character of non-empty text. A byte that is not UTF-8 is read as Latin-1, so that
// names which differ stay different.
uint32_t utf8_take(struct str *text);
// `text`, with such bytes re-encoded.
void utf8_repair(struct buffer *out, struct str text);
size_t utf8_count(struct str text);
// The first, or the last, `count` characters.
struct str utf8_head(struct str text, size_t count);
struct str utf8_tail(struct str text, size_t count);
// C0, DEL, C1, and the marks that reorder text.
bool is_control_character(uint32_t code_point);
