// Reads the text of Austin, a sampler for CPython. A line is one sample, root first:
//
//     P1234;T0:1234;shop.py:main:40;shop.py:tally:12 1003
//
// Its value is microseconds, or bytes in memory mode; full mode has "microseconds,idle,bytes".
// Austin 2 wrote a frame as "tally (shop.py);L12".
#include <inttypes.h>

#include "format/format.h"

struct austin_reader {
    struct profile *profile;
    enum {
        MODE_WALL,
        MODE_CPU,
        MODE_MEMORY
    } mode;
    struct interner words;
    u32_vector frame_of_word;
};

static struct frame parse_frame(struct profile *profile, struct str word) {
    if (str_is(word, ":GC:"))
        return (struct frame){profile_add_text(profile, "[garbage collector]"), .kind = FRAME_PYTHON, .role = ROLE_GC};
    if (str_is(word, ":INVALID:"))
        return (struct frame){profile_add_text(profile, "[unknown]"), .role = ROLE_UNNAMED};
    struct str file = {0};
    uint64_t line = 0;
    size_t colon = str_find_last_char(word, ':');
    if (colon != STR_NOT_FOUND && str_to_u64(str_skip(word, colon + 1), &line)) {
        word = str_head(word, colon);
        // Native frames have "::" in their names.
        size_t end = word.length;
        while (end && (word.data[end - 1] != ':' || (end > 1 && word.data[end - 2] == ':')))
            end -= word.data[end - 1] == ':' ? 2 : 1;
        file = str_head(word, end - (end > 0));
        word = str_skip(word, end);
    } else if (str_contains(word, " (") && str_take_suffix(&word, ")")) {
        file = str_skip(word, str_find(word, " (") + 2);
        word = str_head(word, word.length - file.length - 2);
    }
    struct frame frame = {profile_add_string(profile, word), .line = (uint32_t)line, .kind = FRAME_PYTHON};
    frame.file = profile_add_string(profile, file);
    return frame;
}

static stack_id parse_stack(struct austin_reader *reader, struct str frames) {
    struct profile *profile = reader->profile;
    stack_id stack = ROOT_STACK;
    while (frames.length) {
        struct str word = str_take_until(&frames, ';');
        bool is_new = false;
        uint32_t id = interner_add(&reader->words, word, &is_new);
        if (is_new)
            vector_push(&reader->frame_of_word, profile_add_frame(profile, parse_frame(profile, word)));
        frame_id frame = reader->frame_of_word.items[id];
        struct str ahead = frames;
        uint64_t line = 0;
        if (str_take_prefix(&ahead, "L") && str_to_u64(str_take_until(&ahead, ';'), &line)) {
            struct frame located = profile->frames.items[frame];
            located.line = (uint32_t)line;
            frame = profile_add_frame(profile, located);
            frames = ahead;
        }
        stack = word.length ? profile_push(profile, stack, frame) : stack;
    }
    return stack;
}

static bool take_ids(struct str *line, struct str *pid, struct str *tid) {
    uint64_t number = 0;
    *pid = str_take_until(line, ';');
    *tid = str_head(*line, MIN(str_find_char(*line, ';'), str_find_char(*line, ' ')));
    *line = str_skip(*line, tid->length);
    if (!str_take_prefix(pid, "P") || !str_to_u64(*pid, &number) || !str_take_prefix(tid, "T"))
        return false;
    if (str_contains(*tid, ":"))
        str_take_until(tid, ':');
    return str_hex_to_u64(*tid, &number);
}

static void add_value(struct austin_reader *reader, struct sample sample, const char *kind, int64_t value) {
    bool is_time = strcmp(kind, "alloc") != 0;
    // Memory that was freed shows as a negative value.
    if (value < 0 || (!is_time && !value))
        return;
    sample.kind = profile_add_kind(reader->profile, str_from(kind), is_time ? STR(UNIT_NANOSECONDS) : STR(UNIT_BYTES));
    sample.weight = (amount)value * (is_time ? MICROSECOND : 1);
    profile_add_sample(reader->profile, sample);
}

static bool read_sample(struct austin_reader *reader, struct str line) {
    struct str pid;
    struct str tid;
    if (!take_ids(&line, &pid, &tid))
        return false;
    int64_t values[3] = {0};
    size_t count = 0;
    for (struct str metrics = str_take_last_word(&line); metrics.length; count++) {
        if (count == ARRAY_SIZE(values) || !str_to_i64(str_take_until(&metrics, ','), &values[count]))
            return false;
    }
    if (count != 1 && count != 3)
        return false;
    struct sample sample = {NO_TIME, parse_stack(reader, line), .count = 1};
    if (reader->profile->keep & KEEP_LABELS)
        sample.labels =
            profile_with_label(reader->profile, profile_with_label(reader->profile, 0, "pid", pid), "tid", tid);
    static const char *const kinds[] = {[MODE_WALL] = "wall", [MODE_CPU] = "cpu", [MODE_MEMORY] = "alloc"};
    add_value(reader, sample, kinds[count == 1 ? reader->mode : MODE_WALL], values[0]);
    if (count == 3 && !values[1])
        add_value(reader, sample, "cpu", values[0]);
    if (count == 3)
        add_value(reader, sample, "alloc", values[2]);
    return true;
}

static struct error *austin_read(struct input *input, const struct read_options *options, struct profile *profile) {
    (void)options;
    if (str_starts_with(input_peek(input, 3), "MOJ"))
        return error_new("this is Austin's binary form; turn it into text with mojo2austin");
    struct austin_reader reader = {profile};
    size_t samples = 0;
    for (struct str line; input_next_line(input, &line);) {
        line = str_trim(line);
        if (str_take_prefix(&line, "# mode: ")) {
            reader.mode = str_is(line, "cpu") ? MODE_CPU : str_is(line, "memory") ? MODE_MEMORY : MODE_WALL;
        } else if (!line.length || line.data[0] == '#') {
            continue;
        } else if (!(input->line_is_unended && input->ended_early) && read_sample(&reader, line)) {
            samples++;
        } else if (input->line_is_unended) {
            input_warn(input, "the file is cut in line %" PRIu64 "; read the whole lines before it",
                       input->line_number);
        } else {
            input_reject_line(input);
        }
    }
    interner_free(&reader.words);
    vector_free(&reader.frame_of_word);
    return samples ? NULL : error_new("Austin's output holds no samples");
}

static enum confidence austin_detect(struct str head) {
    enum {
        MOST_LINES_ABOVE = 20
    };
    if (str_starts_with(head, "MOJ") && head.length > 3 && head.data[3] < ' ')
        return DETECT_CERTAIN;
    head = str_trim(head);
    for (size_t lines = 0; head.length && lines < MOST_LINES_ABOVE; lines++) {
        struct str line = str_trim(text_take_line(&head));
        struct str pid;
        struct str tid;
        if (str_starts_with(line, "# austin:") || take_ids(&line, &pid, &tid))
            return DETECT_CERTAIN;
    }
    return DETECT_NO;
}

const struct format format_austin = {
    .name = "austin",
    .description = "the text of Austin",
    .detect = austin_detect,
    .read = austin_read,
};
