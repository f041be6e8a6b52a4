// Reads folded stacks, with one value a line or with the two of difffolded.pl.
#include "format/folded.h"

#include <inttypes.h>

#include "format/folded_stacks.h"

// Lines that are under way at once: the oldest is finished while the memory of the others is being fetched.
enum {
    PENDING_LINES = 4
};

struct folded_line {
    struct str stack;
    amount value;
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

static bool take_value(struct str *line, amount *value) {
    size_t start = line->length;
    while (start && line->data[start - 1] != ' ' && line->data[start - 1] != '\t')
        start--;
    if (!start || !str_to_real(str_skip(*line, start), value) || *value < 0)
        return false;
    *line = str_trim(str_head(*line, start));
    return true;
}

static bool parse_line(struct str text, struct folded_line *line) {
    while (text.length && is_space(text.data[text.length - 1]))
        text.length--;
    line->stack = text;
    return take_value(&line->stack, &line->value);
}

// The last line in view may go on past it.
static struct str whole_lines_of(struct str head) {
    size_t length = head.length;
    while (head.length >= DETECT_BYTES && length && head.data[length - 1] != '\n' && head.data[length - 1] != '\r')
        length--;
    return str_head(head, length);
}

static bool is_text(struct str head) {
    size_t odd = 0;
    for (size_t i = 0; i < head.length; i++)
        odd += (unsigned char)head.data[i] < ' ' && !is_space(head.data[i]);
    return odd <= 4 + head.length / 20;
}

static enum confidence folded_detect(struct str head) {
    size_t good = 0;
    size_t with_callers = 0;
    size_t bad = 0;
    struct str rest = whole_lines_of(head);
    bool starts_a_huge_line =
        str_find_char(str_skip(head, rest.length), ';') != STR_NOT_FOUND && rest.length < head.length / 2;
    while (rest.length) {
        struct str text = text_take_line(&rest);
        struct folded_line line;
        if (parse_line(text, &line)) {
            good++;
            with_callers += str_find_char(line.stack, ';') != STR_NOT_FOUND;
        } else {
            bad += str_trim(text).length && text.data[0] != '#';
        }
    }
    if (!is_text(str_head(head, 4096)))
        return DETECT_NO;
    if (with_callers && bad <= 8 + 2 * with_callers)
        return bad > with_callers ? DETECT_MAYBE : DETECT_LIKELY;
    return starts_a_huge_line || (good && bad < good) ? DETECT_MAYBE : DETECT_NO;
}

// A name may end in a number too. The file has two columns only if every line does and no stack comes twice, as
// "worker 1 10" and "worker 2 20" would.
static bool has_two_columns(struct str head) {
    CLEANUP(interner_free) struct interner stacks = {0};
    for (struct str rest = whole_lines_of(head); rest.length;) {
        struct folded_line line;
        bool is_new = false;
        if (!parse_line(text_take_line(&rest), &line))
            continue;
        if (!take_value(&line.stack, &line.value))
            return false;
        interner_add(&stacks, line.stack, &is_new);
        if (!is_new)
            return false;
    }
    return stacks.entries.count > 0;
}

// Whether a deeper stack starts at `name`, or at a root that has several words as `name` does.
static bool resembles_a_root(struct str name, struct str lines) {
    while (lines.length) {
        struct str line = str_trim(text_take_line(&lines));
        struct str root = str_head(line, str_find_char(line, ';'));
        if (root.length < line.length &&
            (str_equal(root, name) || (str_contains(root, " ") && str_contains(name, " "))))
            return true;
    }
    return false;
}

// A blank line under a line sets it apart, unless the next line has one too.
static bool is_set_apart(struct str below) {
    if (str_trim(text_take_line(&below)).length)
        return false;
    below = str_trim(below);
    text_take_line(&below);
    return !below.length || str_trim(text_take_line(&below)).length;
}

// "Checkout, run 3" parses as a stack of one frame, and so does "(garbage collector) 3".
static bool is_title(struct str text, struct str below) {
    if (!text.length || strchr(")]>", text.data[text.length - 1]) || str_contains(text, "::"))
        return false;
    if (str_contains(text, ";"))
        return str_find(text, "; ") == str_find_char(text, ';') && is_set_apart(below);
    return (str_contains(text, " ") || is_set_apart(below)) && !resembles_a_root(text, below);
}

// The length of the lines above the first real stack, as far as the last title among them that ends in a number.
static size_t title_length(struct str head, uint64_t *line_count) {
    enum {
        MOST_TITLE_LINES = 8
    };
    size_t length = 0;
    struct str rest = whole_lines_of(head);
    for (uint64_t number = 1; number <= MOST_TITLE_LINES && str_contains(rest, ";"); number++) {
        struct folded_line line;
        if (!parse_line(text_take_line(&rest), &line))
            continue;
        if (!is_title(line.stack, rest))
            break;
        length = (size_t)(rest.data - head.data);
        *line_count = number;
    }
    return length;
}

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
    bool parses =
        parse_line(text, &line) && (reader->before_kind == NO_KIND || take_value(&line.stack, &pending->before));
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
    size_t title = title_length(str_head(input_peek(input, DETECT_BYTES), DETECT_BYTES), &input->line_number);
    if (title)
        input_warn(input, "took line %" PRIu64 " for a title, though it ends in a number", input->line_number);
    input_skip(input, title);
    add_kinds(reader, has_two_columns(str_head(input_peek(input, DETECT_BYTES), DETECT_BYTES)));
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
