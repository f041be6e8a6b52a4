#include "codec/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "base/units.h"
#include "codec/stream.h"

// A block stays in the second-level cache between the kernel's copy and the reader's scan.
enum {
    BLOCK_BYTES = 128 << 10,
    SNIFFED_BYTES = 64,
    PIECE_BYTES = 512,
    MOST_WRAPPINGS = 3,
    LEAST_BYTES_FOR_A_THREAD = 1 << 20
};

static void end_stream(struct input *input, struct error *error) {
    input->error = error_first(input->error, error);
    if (!input->stream)
        return;
    input->ended_early |= input->stream->ended_early;
    input->stream->free(input->stream);
    input->stream = NULL;
}

static void show_progress(struct input *input) {
    int64_t now = clock_ns(CLOCK_MONOTONIC_COARSE);
    if (input->is_quiet || now < input->next_progress_time)
        return;
    input->next_progress_time = now + 100 * MILLISECOND;
    struct short_text done = format_size((double)input->bytes_read);
    if (input->path)
        status_line_show("reading %s: %s of %s", input->name, done.text, format_size((double)input->file_size).text);
    else
        status_line_show("reading %s: %s", input->name, done.text);
}

// Adds some bytes to the window; false at the end.
static bool read_more(struct input *input) {
    if (!input->stream)
        return false;
    if (input->window.length && input->window.data != input->held.data)
        memmove(input->held.data, input->window.data, input->window.length);
    input->held.length = input->window.length;
    size_t got = 0;
    struct error *error =
        input->stream->read(input->stream, buffer_reserve(&input->held, BLOCK_BYTES), BLOCK_BYTES, &got);
    input->held.length += got;
    input->window = buffer_str(&input->held);
    input->bytes_read += got;
    if (!error && input->unpacked_limit && input->bytes_read > input->unpacked_limit)
        error = error_limit("unpacks to more than the limit of %" PRIu64 " bytes", input->unpacked_limit);
    if (error || !got)
        end_stream(input, error);
    show_progress(input);
    return got > 0;
}

struct str input_peek(struct input *input, size_t size) {
    while (input->window.length < size && read_more(input))
        continue;
    return input->window;
}

// Without a byte order mark, UTF-16 shows as a NUL beside each character of plain text.
static bool looks_like_utf16(struct str head, size_t nul_position) {
    head = str_head(head, SNIFFED_BYTES);
    for (size_t i = 0; i + 1 < head.length; i += 2) {
        char other = head.data[i + 1 - nul_position];
        if (head.data[i + nul_position] || ((unsigned char)other < ' ' && !is_space(other)))
            return false;
    }
    return head.length >= 6;
}

static const char *wide_encoding_of(struct str head) {
    if (str_equal(str_head(head, 4), STR("\xff\xfe\0\0")) || str_equal(str_head(head, 4), STR("\0\0\xfe\xff")))
        return "UTF-32";
    if (str_starts_with(head, "\xff\xfe") || str_starts_with(head, "\xfe\xff"))
        return "UTF-16";
    if (looks_like_utf16(head, 1))
        return "UTF-16LE";
    return looks_like_utf16(head, 0) ? "UTF-16BE" : NULL;
}

static struct stream *filter_for(struct str head, struct stream *source) {
    if (str_starts_with(head, "\x1f\x8b"))
        return stream_gunzip(head, source);
    // The second is a skippable frame, with which pzstd starts.
    if (str_starts_with(head, "\x28\xb5\x2f\xfd") || str_starts_with(head, "\x50\x2a\x4d\x18"))
        return stream_unzstd(head, source);
    const char *encoding = wide_encoding_of(head);
    return encoding ? stream_recode(head, source, encoding) : NULL;
}

static void unwrap(struct input *input) {
    input->next_progress_time = clock_ns(CLOCK_MONOTONIC_COARSE) + SECOND;
    for (int wrappings = 0;; wrappings++) {
        struct str head = input_peek(input, SNIFFED_BYTES);
        struct stream *filter = wrappings < MOST_WRAPPINGS ? filter_for(head, input->stream) : NULL;
        if (!filter)
            break;
        input->stream = filter;
        input->window.length = 0;
        input->bytes_read = 0;
        input->path = NULL;
    }
    bool is_wrapped_file = input->file_size && !input->path;
    if (input->stream && is_wrapped_file && input->file_size >= LEAST_BYTES_FOR_A_THREAD)
        input->stream = stream_read_ahead(input->stream);
    str_take_prefix(&input->window, "\xef\xbb\xbf");
}

void input_from_descriptor(struct input *input, int descriptor, const char *name) {
    *input = (struct input){.name = name, .stream = stream_of_descriptor(descriptor), .descriptor = descriptor};
    unwrap(input);
}

void input_from_memory(struct input *input, struct str bytes, const char *name) {
    *input = (struct input){.name = name, .window = bytes, .descriptor = -1};
    unwrap(input);
}

struct error *input_open(struct input *input, const char *path) {
    bool is_stdin = strcmp(path, "-") == 0;
    *input = (struct input){.name = is_stdin ? "standard input" : path};
    int descriptor = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_errno(errno, "cannot open %s", input->name);
    struct stat status;
    if (!is_stdin && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        input->path = path;
        input->file_size = (uint64_t)status.st_size;
    }
    input->descriptor = descriptor;
    input->stream = stream_of_descriptor(descriptor);
    unwrap(input);
    return NULL;
}

void input_close(struct input *input) {
    end_stream(input, NULL);
    if (input->mapping.length)
        munmap((void *)input->mapping.data, input->mapping.length);
    error_free(input->error);
    free(input->first_warning);
    buffer_free(&input->held);
    if (!input->is_quiet)
        status_line_clear();
    *input = (struct input){0};
}

uint64_t input_skip(struct input *input, uint64_t size) {
    uint64_t skipped = 0;
    do {
        size_t step = MIN(size - skipped, input->window.length);
        input->window = str_skip(input->window, step);
        skipped += step;
        uint64_t left_in_file = input->file_size - MIN(input->file_size, input->bytes_read);
        uint64_t jump = input->path && input->stream ? MIN(size - skipped, left_in_file) : 0;
        if (jump && lseek(input->descriptor, (off_t)jump, SEEK_CUR) >= 0) {
            input->bytes_read += jump;
            skipped += jump;
        }
    } while (skipped < size && read_more(input));
    return skipped;
}

static bool map_rest(struct input *input) {
    if (!input->path || !input->stream || input->bytes_read > input->file_size)
        return false;
    char *bytes = mmap(NULL, input->file_size, PROT_READ, MAP_PRIVATE, input->descriptor, 0);
    if (bytes == MAP_FAILED)
        return false;
    input->mapping = (struct str){bytes, input->file_size};
    input->window = str_skip(input->mapping, input->bytes_read - input->window.length);
    end_stream(input, NULL);
    return true;
}

struct error *input_read_all(struct input *input, struct str *bytes) {
    if (!map_rest(input)) {
        // Doubling would overshoot the limit by as much again.
        while (input->window.length <= LIMIT_WHOLE_INPUT - 2 * BLOCK_BYTES && read_more(input))
            continue;
        if (input->stream)
            return error_limit("unpacks to more than the limit of %d MiB; unpack it into a file and read that",
                               LIMIT_WHOLE_INPUT >> 20);
    }
    *bytes = input->window;
    input->window = str_skip(input->window, input->window.length);
    return TAKE(input->error);
}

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
            end_stream(input, error_limit("a line is longer than the limit of %d MiB", LIMIT_LINE_BYTES >> 20));
            input->window.length = 0;
        }
        if (!input->stream)
            return input->window.length;
        searched = input->window.length - MIN(input->window.length, 1);
        read_more(input);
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
    if (!input->stream || lines->length > BLOCK_BYTES / 2)
        return false;
    input->window = (struct str){lines->data, lines->length + input->window.length};
    read_more(input);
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

void input_warn(struct input *input, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    va_end(arguments);
    if (!input->is_quiet)
        log_warning("%s: %s", input->name, text);
    if (input->warning_count++ == 0)
        input->first_warning = TAKE(text);
}

void input_reject_line(struct input *input) {
    if (input->bad_lines++ == 0)
        input->first_bad_line = input->line_number;
}
