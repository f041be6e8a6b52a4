// An input as lines of text.
#include "base/limits.h"
#include "codec/input.h"

enum {
    PIECE_BYTES = 512,
    MOST_EXTENDED_BYTES = 64 << 10
};

// Makes the window's bytes the input's own to change.
static char *writable_window(struct input *input) {
    if (!input->held.data || (uintptr_t)input->window.data - (uintptr_t)input->held.data > input->held.length) {
        input->held.length = 0;
        buffer_add_str(&input->held, input->window);
        input->window = buffer_str(&input->held);
    }
    return (char *)input->window.data;
}

// A CR ends a line where no LF is near. In a file that has both, a lone CR is part of a name.
static void turn_lone_returns_into_line_feeds(struct input *input, size_t from) {
    struct str fresh = str_skip(input->window, from);
    if (str_find_char(fresh, '\r') == STR_NOT_FOUND)
        return;
    char *bytes = writable_window(input);
    // The last byte may yet be followed by its LF.
    for (size_t i = from; i + (input->stream != NULL) < input->window.length; i++) {
        if (bytes[i] == '\r')
            bytes[i] = '\n';
    }
}

// The length of the window's whole lines, after reading on until there is one.
static size_t find_whole_lines(struct input *input) {
    for (size_t searched = 0;;) {
        size_t last = str_find_last_char(str_skip(input->window, searched), '\n');
        if (last == STR_NOT_FOUND) {
            turn_lone_returns_into_line_feeds(input, searched);
            last = str_find_last_char(str_skip(input->window, searched), '\n');
        }
        if (last != STR_NOT_FOUND)
            return searched + last + 1;
        if (input->window.length > LIMIT_LINE_BYTES) {
            input_stop(input, error_limit("a line is longer than the limit of %d MiB", LIMIT_LINE_BYTES >> 20));
            input->window.length = 0;
        }
        if (!input->stream)
            return input->window.length;
        searched = input->window.length - MIN(input->window.length, 1);
        input_peek(input, input->window.length + 1);
    }
}

struct str input_next_lines(struct input *input) {
    struct str lines = input->lines;
    input->lines.length = 0;
    if (lines.length)
        return lines;
    size_t length = find_whole_lines(input);
    lines = str_head(input->window, length);
    input->window = str_skip(input->window, length);
    return lines;
}

bool input_extend_lines(struct input *input, struct str *lines) {
    if (!input->stream || lines->length > MOST_EXTENDED_BYTES)
        return false;
    input->window = (struct str){lines->data, lines->length + input->window.length};
    input_peek(input, input->window.length + 1);
    *lines = input_next_lines(input);
    return true;
}

struct str input_take_line(struct input *input, struct str *lines) {
    size_t available = lines->length;
    struct str line = str_take_until(lines, '\n');
    input->line_is_unended = line.length == available;
    while (line.length && line.data[line.length - 1] == '\r')
        line.length--;
    // Files that were joined with cat have a byte order mark in the middle.
    if (line.length && line.data[0] == '\xef')
        str_take_prefix(&line, "\xef\xbb\xbf");
    input->line_number++;
    return line;
}

bool input_next_line(struct input *input, struct str *line) {
    if (!input->lines.length)
        input->lines = input_next_lines(input);
    if (!input->lines.length)
        return false;
    *line = input_take_line(input, &input->lines);
    return true;
}

struct str text_take_line(struct str *head) {
    size_t length = 0;
    // In pieces, so that a text with only one kind of ending is not searched to its end for the other.
    for (size_t found = PIECE_BYTES; found == PIECE_BYTES; length += found) {
        struct str piece = str_head(str_skip(*head, length), PIECE_BYTES);
        piece = str_head(piece, str_find_char(piece, '\n'));
        found = str_head(piece, str_find_char(piece, '\r')).length;
    }
    struct str line = str_head(*head, length);
    *head = str_skip(*head, length);
    if (!str_take_prefix(head, "\r\n"))
        *head = str_skip(*head, 1);
    return line;
}
