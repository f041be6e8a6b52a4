#include "format/folded_layout.h"

bool folded_take_value(struct str *line, amount *value) {
    size_t start = line->length;
    while (start && line->data[start - 1] != ' ' && line->data[start - 1] != '\t')
        start--;
    if (!start || !str_to_real(str_skip(*line, start), value) || *value < 0)
        return false;
    *line = str_trim(str_head(*line, start));
    return true;
}

bool folded_parse_line(struct str text, struct folded_line *line) {
    while (text.length && is_space(text.data[text.length - 1]))
        text.length--;
    line->stack = text;
    return folded_take_value(&line->stack, &line->value);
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

enum confidence folded_detect(struct str head) {
    size_t good = 0;
    size_t with_callers = 0;
    size_t bad = 0;
    struct str rest = whole_lines_of(head);
    bool starts_a_huge_line =
        str_find_char(str_skip(head, rest.length), ';') != STR_NOT_FOUND && rest.length < head.length / 2;
    while (rest.length) {
        struct str text = text_take_line(&rest);
        struct folded_line line;
        if (folded_parse_line(text, &line)) {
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
bool folded_has_two_columns(struct str head) {
    CLEANUP(interner_free) struct interner stacks = {0};
    for (struct str rest = whole_lines_of(head); rest.length;) {
        struct folded_line line;
        bool is_new = false;
        if (!folded_parse_line(text_take_line(&rest), &line))
            continue;
        if (!folded_take_value(&line.stack, &line.value))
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

size_t folded_title_length(struct str head, uint64_t *line_count) {
    enum {
        MOST_TITLE_LINES = 8
    };
    size_t length = 0;
    struct str rest = whole_lines_of(head);
    for (uint64_t number = 1; number <= MOST_TITLE_LINES && str_contains(rest, ";"); number++) {
        struct folded_line line;
        if (!folded_parse_line(text_take_line(&rest), &line))
            continue;
        if (!is_title(line.stack, rest))
            break;
        length = (size_t)(rest.data - head.data);
        *line_count = number;
    }
    return length;
}
