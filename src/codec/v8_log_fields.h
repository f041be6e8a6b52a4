// The lines of V8's log (src/logging/log-file.cc): fields between commas, with escapes such as \x2C. Logs from before
// Node.js 10 put text in double quotes instead.
#pragma once

#include "base/buffer.h"

// Removes and returns a line's first field, without its quotes but still escaped.
struct str v8_log_take_field(struct str *line);
// The same for a decimal number, or a hexadecimal one after 0x.
bool v8_log_take_number(struct str *line, uint64_t *value);
// A field's text as UTF-8, held in `scratch`.
struct str v8_log_unescape(struct str field, struct buffer *scratch);
// Removes ":LINE:COLUMN" from the end of `place` and returns the line, or 0 if it does not end so.
uint32_t v8_log_take_line_number(struct str *place);
