// An input as bytes: opening, unpacking and reading it. input_lines.c parts it into lines.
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
    MOST_WRAPPINGS = 3,
    LEAST_BYTES_FOR_A_THREAD = 1 << 20
};

void input_stop(struct input *input, struct error *error) {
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
        input_stop(input, error);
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
    input_stop(input, NULL);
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
    input_stop(input, NULL);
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
