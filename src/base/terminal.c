#include "base/terminal.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/utf8.h"

#define ERASE_LINE "\r\x1b[K"

static atomic_bool status_line_is_shown;

void terminal_escape(struct buffer *out, struct str text) {
    while (text.length) {
        uint32_t character = utf8_take(&text);
        if (is_control_character(character))
            buffer_printf(out, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
        else
            utf8_encode(out, character);
    }
}

void terminal_escape_fitted(struct buffer *out, struct str text, size_t width) {
    AUTO_BUFFER struct buffer escaped = {0};
    terminal_escape(&escaped, text);
    struct str whole = buffer_str(&escaped);
    if (utf8_count(whole) <= width) {
        buffer_add_str(out, whole);
    } else if (width) {
        buffer_add_str(out, utf8_head(whole, (width - 1) / 2));
        buffer_add(out, "…");
        buffer_add_str(out, utf8_tail(whole, width / 2));
    }
}

size_t terminal_width(int descriptor) {
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

static bool understands_escapes(int descriptor) {
    return isatty(descriptor) && !str_is(str_from(getenv("TERM")), "dumb");
}

bool terminal_wants_color(int descriptor) {
    return understands_escapes(descriptor) && !str_from(getenv("NO_COLOR")).length;
}

static void print_line(const char *prefix, const char *format, va_list arguments, bool is_status) {
    AUTO_FREE char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    AUTO_BUFFER struct buffer line = {0};
    if (atomic_exchange(&status_line_is_shown, is_status))
        buffer_add(&line, ERASE_LINE);
    buffer_add(&line, prefix);
    terminal_escape_fitted(&line, str_from(text), is_status ? terminal_width(STDERR_FILENO) - 1 : SIZE_MAX);
    if (!is_status)
        buffer_add_char(&line, '\n');
    write_fully(STDERR_FILENO, line.data, line.length);
}

void log_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line("wick: ", format, arguments, false);
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line("wick: warning: ", format, arguments, false);
    va_end(arguments);
}

void log_error_as_warning(struct error *error) {
    if (error)
        log_warning("%s", error->message);
    error_free(error);
}

void status_line_show(const char *format, ...) {
    if (!understands_escapes(STDERR_FILENO))
        return;
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments, true);
    va_end(arguments);
}

void status_line_clear(void) {
    if (atomic_exchange(&status_line_is_shown, false))
        write_fully(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
}
