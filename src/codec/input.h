// What a reader reads from: a file, a pipe or memory, already unpacked (gzip, zstd), and as text already UTF-8
// without a byte order mark. A failure to read looks like the end; format_read() reports it afterwards.
#pragma once

#include "base/buffer.h"

struct input {
    const char *name;        // for messages
    const char *path;        // NULL unless this is a regular file read as it is on disk
    uint64_t line_number;    // of the line last returned
    bool line_is_unended;    // that line was the last and had no line break: the file may be cut
    uint64_t unpacked_limit; // reading more than this is an error; 0 for no limit
    bool is_quiet;           // warnings are only counted, and no progress is shown
    size_t warning_count;
    char *first_warning;
    uint64_t bad_lines, first_bad_line;
    struct error *error;

    struct stream *stream; // NULL once it has ended
    struct str window;     // read but not yet consumed
    struct buffer held;
    struct str lines; // taken by input_next_line() but not yet returned
    struct str mapping;
    int descriptor; // of the file behind `path`
    uint64_t bytes_read, file_size;
    int64_t next_progress_time;
    bool ended_early;
};

// "-" is standard input. `path` and `name` are borrowed.
MUST_USE struct error *input_open(struct input *input, const char *path);
// Takes the descriptor.
void input_from_descriptor(struct input *input, int descriptor, const char *name);
// Borrows the bytes.
void input_from_memory(struct input *input, struct str bytes, const char *name);
// Reads no more than is at hand already. Takes `error`, which may be NULL, as the reason.
void input_stop(struct input *input, struct error *error);
void input_close(struct input *input);
#define AUTO_INPUT CLEANUP(input_close)

// The next `size` bytes or more, unless the input ends first. They hold until the next call of any function here.
struct str input_peek(struct input *input, size_t size);
// Passes over bytes, peeked or not, and returns how many there were.
uint64_t input_skip(struct input *input, uint64_t size);
// All that is left, which holds until the input is closed. A plain file is mapped; anything else must fit
// LIMIT_WHOLE_INPUT.
MUST_USE struct error *input_read_all(struct input *input, struct str *bytes);

// The next line without its ending, which may be LF, CRLF or CR. It holds until the next call.
bool input_next_line(struct input *input, struct str *line);
// As many whole lines as are at hand, for a reader that scans them itself and keeps `line_number`. Each ends in LF,
// which a CR may precede, except perhaps the input's last. Empty at the end.
struct str input_next_lines(struct input *input);
// Adds the next lines to `lines`, which must be the last of those returned. False if they are many already, or if the
// input has ended.
bool input_extend_lines(struct input *input, struct str *lines);
// Removes the first of those lines and returns it, as input_next_line() would.
struct str input_take_line(struct input *input, struct str *lines);
// For detection: removes the first line of peeked text and returns it without its ending, of whichever kind.
struct str text_take_line(struct str *head);

// Tells the user of something that did not stop the read, after the input's name.
void input_warn(struct input *input, const char *format, ...) PRINTF_LIKE(2, 3);
// Counts the current line as unreadable; format_read() reports them together.
void input_reject_line(struct input *input);
