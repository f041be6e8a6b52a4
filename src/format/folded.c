// Reads folded stacks, with one value a line or with the two of difffolded.pl.
#include "format/folded.h"

#include <inttypes.h>

#include "format/folded_layout.h"
#include "format/folded_stacks.h"

// Lines that are under way at once: the oldest is finished while the memory of the others is being fetched.
enum {
    PENDING_LINES = 4
};

struct pending_line {
    struct folded_search search;
    amount value, before;
    uint64_t number; // 0 when no line is pending
};

struct folded_reader {
    struct input *input;
    struct profile *profile;
    struct folded_stacks stacks;
    kind_id kind, before_kind; // the latter is NO_KIND unless there are two columns
    struct pending_line pending[PENDING_LINES];
    size_t stack_count;
};

static void add_value(struct profile *profile, stack_id stack, kind_id kind, amount value) {
    profile_add_sample(profile, (struct sample){NO_TIME, stack, .weight = value,
                                                .count = (uint64_t)MIN((double)value, 0x1p63), .kind = kind});
}

static struct error *finish_line(struct folded_reader *reader, struct pending_line *line) {
    if (!line->number)
        return NULL;
    stack_id stack = ROOT_STACK;
    struct error *error = folded_search_finish(&reader->stacks, &line->search, &stack);
    if (error)
        return error_wrap(error, "line %" PRIu64, line->number);
    add_value(reader->profile, stack, reader->kind, line->value);
    if (reader->before_kind != NO_KIND)
        add_value(reader->profile, stack, reader->before_kind, line->before);
    line->number = 0;
    return NULL;
}

// False when the line holds no stack.
static bool begin_line(struct folded_reader *reader, struct str text, struct pending_line *pending) {
    struct input *input = reader->input;
    if (str_starts_with(text, "# ") || !str_trim(text).length)
        return false;
    struct folded_line line;
    bool parses = folded_parse_line(text, &line) &&
                  (reader->before_kind == NO_KIND || folded_take_value(&line.stack, &pending->before));
    if (input->line_is_unended && (!parses || input->ended_early)) {
        input_warn(input, "the file is cut in line %" PRIu64 "; read the whole lines before it", input->line_number);
        return false;
    }
    if (!parses && text.data[0] != '#')
        input_reject_line(input);
    if (!parses)
        return false;
    folded_search_begin(&reader->stacks, &pending->search, line.stack);
    pending->value = line.value;
    pending->number = input->line_number;
    return true;
}

static struct pending_line *pending_at(struct folded_reader *reader, size_t offset) {
    return &reader->pending[(reader->stack_count + offset) % PENDING_LINES];
}

static struct error *read_lines(struct folded_reader *reader, struct str lines) {
    while (lines.length) {
        if (!begin_line(reader, input_take_line(reader->input, &lines), pending_at(reader, 0)))
            continue;
        reader->stack_count++;
        for (size_t i = 1; i < PENDING_LINES - 1; i++) {
            if (pending_at(reader, i)->number)
                folded_search_advance(&reader->stacks, &pending_at(reader, i)->search);
        }
        TRY(finish_line(reader, pending_at(reader, 0)));
    }
    for (size_t i = 1; i < PENDING_LINES; i++)
        TRY(finish_line(reader, pending_at(reader, i)));
    return NULL;
}

static void free_reader(struct folded_reader *reader) {
    for (size_t i = 0; i < PENDING_LINES; i++)
        folded_search_free(&reader->pending[i].search);
    folded_stacks_free(&reader->stacks);
}

static void add_kinds(struct folded_reader *reader, bool is_differential) {
    reader->kind =
        profile_add_kind(reader->profile, is_differential ? STR(FOLDED_AFTER) : STR("cpu"), STR(UNIT_SAMPLES));
    reader->before_kind =
        is_differential ? profile_add_kind(reader->profile, STR(FOLDED_BEFORE), STR(UNIT_SAMPLES)) : NO_KIND;
}

static void read_preamble(struct folded_reader *reader, struct input *input) {
    size_t title = folded_title_length(str_head(input_peek(input, DETECT_BYTES), DETECT_BYTES), &input->line_number);
    if (title)
        input_warn(input, "took line %" PRIu64 " for a title, though it ends in a number", input->line_number);
    input_skip(input, title);
    add_kinds(reader, folded_has_two_columns(str_head(input_peek(input, DETECT_BYTES), DETECT_BYTES)));
}

static struct error *folded_read(struct input *input, const struct read_options *options, struct profile *profile) {
    CLEANUP(free_reader) struct folded_reader reader = {input, profile, folded_stacks_for(profile)};
    if (options->is_plain_folded)
        add_kinds(&reader, false);
    else
        read_preamble(&reader, input);
    for (struct str lines; (lines = input_next_lines(input)).length;)
        TRY(read_lines(&reader, lines));
    return reader.stack_count ? NULL : error_new("no line has the form \"frame;frame count\"");
}

const struct format format_folded = {
    .name = "folded",
    .description = "folded stacks, with one or two values a line",
    .extension = ".folded",
    .detect = folded_detect,
    .read = folded_read,
    .write = folded_write,
};
