// What wick says to a person. Names come from other people's programs, so nothing here lets a control character out.
#pragma once

#include "base/buffer.h"

// Adds `text` with its control characters spelled out, as in \x1b.
void terminal_escape(struct buffer *out, struct str text);
// The same, in at most `width` columns: a long text loses its middle.
void terminal_escape_fitted(struct buffer *out, struct str text, size_t width);
// The terminal's columns, or 0 when the descriptor is not one.
size_t terminal_width(int descriptor);
// True on a terminal, unless NO_COLOR is set or TERM is dumb.
bool terminal_wants_color(int descriptor);

// One line on standard error, after "wick: " or "wick: warning: ". Safe from any thread.
void log_message(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
// Prints and frees an error that the caller survives, as a warning. NULL prints nothing.
void log_error_as_warning(struct error *error);

// Redraws the one live line on standard error, if that is a terminal. The next message removes it.
void status_line_show(const char *format, ...) PRINTF_LIKE(1, 2);
void status_line_clear(void);
