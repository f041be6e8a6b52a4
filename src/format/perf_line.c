#include "format/perf_line.h"

#include "base/units.h"

// perf right-aligns its numbers, which tells apart fields that are otherwise alike.
enum {
    COMM_WIDTH = 16,
    PID_WIDTH = 5,
    PERIOD_WIDTH = 10,
    ADDRESS_WIDTH = 16
};

#define MISC_LETTERS "KUHGgMESp"

struct word {
    struct str text;
    size_t width; // with the blanks before it
};

static struct word take_word(struct str *rest) {
    size_t start = 0;
    while (start < rest->length && (rest->data[start] == ' ' || rest->data[start] == '\t'))
        start++;
    size_t end = start;
    while (end < rest->length && rest->data[end] != ' ' && rest->data[end] != '\t')
        end++;
    struct word word = {str_skip(str_head(*rest, end), start), end};
    *rest = str_skip(*rest, end);
    return word;
}

static struct word last_word(struct str text, struct str *before) {
    while (text.length && is_space(text.data[text.length - 1]))
        text.length--;
    size_t start = text.length;
    while (start && !is_space(text.data[start - 1]))
        start--;
    *before = str_head(text, start);
    while (before->length && is_space(before->data[before->length - 1]))
        before->length--;
    return (struct word){str_skip(text, start), text.length - before->length};
}

static bool is_made_of(struct str text, const char *characters) {
    for (size_t i = 0; i < text.length; i++) {
        if (!text.data[i] || !strchr(characters, text.data[i]))
            return false;
    }
    return text.length > 0;
}

static bool is_id(struct str text) {
    int64_t id = 0;
    return str_to_i64(text, &id);
}

static bool is_id_field(struct str text) {
    struct str first = str_take_until(&text, '/');
    return is_id(first) && (!text.length || is_id(text));
}

static bool is_cpu_field(struct str text) {
    return str_take_prefix(&text, "[") && str_take_suffix(&text, "]") && is_id(text);
}

static bool is_event_field(struct str text) {
    return text.length > 1 && text.data[text.length - 1] == ':';
}

// Eight digits, each a byte from 0 to 9, the most significant one lowest.
static inline uint64_t value_of_digits(uint64_t digits) {
    uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffU;
    uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000ffff0000ffffU;
    return (uint32_t)(fours * 10000 + (fours >> 32));
}

// Parses the digits that end at `end`, and returns where they start. Past 19 of them the value wraps.
static ALWAYS_INLINE const char *parse_digits_backwards(const char *line, const char *end, uint64_t *value) {
    uint64_t digits = end - line >= 8 ? load_u64(end - 8) ^ EACH_BYTE('0') : 0;
    uint64_t others = (((digits & EACH_BYTE(0x7f)) + EACH_BYTE(0x80 - 10)) | digits) & EACH_BYTE(0x80);
    if (LIKELY(others)) {
        int digit_bits = __builtin_clzll(others);
        *value = value_of_digits(digits & ~(UINT64_MAX >> digit_bits));
        return end - digit_bits / 8;
    }
    uint64_t sum = 0;
    for (uint64_t unit = 1; end > line && is_digit(end[-1]); unit *= 10)
        sum += unit * (uint64_t)(*--end - '0');
    *value = sum;
    return end;
}

// Parses " seconds.fraction" backwards from `colon`, and returns where it starts, or NULL.
static ALWAYS_INLINE const char *parse_time(const char *line, const char *colon, int64_t *time) {
    static const uint32_t unit_by_decimals[] = {0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    uint64_t fraction = 0;
    const char *point = parse_digits_backwards(line, colon, &fraction);
    if (point == colon || colon - point > 9 || point == line || point[-1] != '.')
        return NULL;
    uint64_t seconds = 0;
    const char *start = parse_digits_backwards(line, point - 1, &seconds);
    if (start == point - 1 || point - 1 - start > 10 || (start > line && !is_space(start[-1])))
        return NULL;
    uint64_t nanoseconds = seconds * SECOND + fraction * unit_by_decimals[colon - point];
    *time = (int64_t)nanoseconds;
    return nanoseconds <= INT64_MAX ? start : NULL;
}

static void parse_period_and_event(struct str rest, struct perf_header *header) {
    header->rest = rest;
    struct word word = take_word(&rest);
    if (word.width <= ADDRESS_WIDTH || (word.width == word.text.length + 1))
        header->has_period = str_to_u64(word.text, &header->period);
    if (header->has_period) {
        header->rest = rest;
        word = take_word(&rest);
    }
    if (is_event_field(word.text)) {
        header->event = str_head(word.text, word.text.length - 1);
        header->rest = rest;
    }
}

bool perf_parse_timed_header(struct str line, struct perf_header *header) {
    const char *end = line.data + line.length;
    bool found = false;
    for (const char *colon = line.data; (colon = memchr(colon, ':', (size_t)(end - colon))); colon++) {
        int64_t time = 0;
        const char *start = colon + 1 == end || is_space(colon[1]) ? parse_time(line.data, colon, &time) : NULL;
        if (!start)
            continue;
        *header = (struct perf_header){str_between(line.data, start), .has_time = true, .time = time};
        header->time_is_padded = str_ends_with(header->task, "  ");
        parse_period_and_event(str_between(colon + 1, end), header);
        found = true;
        // perf prints six decimals or nine. With fewer, this may be part of a thread's name, as in "job 1.5: run".
        if (header->event.length || colon - start > 7)
            break;
    }
    return found;
}

bool perf_parse_header_like(struct str line, struct str ending, struct perf_header *header) {
    if (line.length <= ending.length || !str_equal(str_skip(line, line.length - ending.length), ending))
        return false;
    const char *end = line.data + line.length - ending.length;
    const char *after_colon = end;
    if (header->has_period) {
        const char *period = parse_digits_backwards(line.data, end, &header->period);
        for (after_colon = period; after_colon > line.data && after_colon[-1] == ' ';)
            after_colon--;
        if (period == end || after_colon == period || end - after_colon > ADDRESS_WIDTH)
            return false;
    }
    if (after_colon == line.data || after_colon[-1] != ':')
        return false;
    const char *start = parse_time(line.data, after_colon - 1, &header->time);
    if (!start)
        return false;
    header->task = str_between(line.data, start);
    header->time_is_padded = str_ends_with(header->task, "  ");
    return true;
}

static bool is_address(struct word word) {
    uint64_t address = 0;
    return word.width > ADDRESS_WIDTH - (word.text.length == ADDRESS_WIDTH) && str_hex_to_u64(word.text, &address);
}

// A thread's name may hold a word with a colon too, so the event is one that follows a number or ends the fields.
static struct str find_event(struct str line) {
    struct str previous = {0};
    for (struct word word; (word = take_word(&line)).text.length; previous = word.text) {
        struct str ahead = line;
        struct word next = take_word(&ahead);
        bool is_placed = is_id_field(previous) || is_cpu_field(previous) || !next.text.length || is_address(next);
        if (is_event_field(word.text) && (is_placed || str_contains(str_head(word.text, word.text.length - 1), ":")))
            return word.text;
    }
    return (struct str){0};
}

void perf_parse_untimed_header(struct str line, struct perf_header *header) {
    *header = (struct perf_header){0};
    struct str event = find_event(line);
    struct str row = event.length ? STR("") : perf_row_within(line);
    if (event.length) {
        header->task = str_between(line.data, event.data);
        header->event = str_head(event, event.length - 1);
        header->rest = str_skip(line, header->task.length + event.length);
    } else {
        header->task = str_head(line, line.length - row.length);
        header->rest = row;
    }
    struct str before;
    struct word last = last_word(header->task, &before);
    header->has_period = last.width >= PERIOD_WIDTH && str_to_u64(last.text, &header->period);
    if (header->has_period)
        header->task = before;
}

bool perf_is_bare_header(struct str line) {
    // A thread's name has 15 bytes at most.
    if (line.length < COMM_WIDTH || line.data[0] != ' ' || is_space(line.data[COMM_WIDTH - 1]))
        return false;
    struct str rest = str_skip(line, COMM_WIDTH);
    if (rest.length && rest.data[0] != ' ')
        return false;
    for (struct str word; (word = take_word(&rest).text).length;) {
        if (!is_id_field(word) && !is_cpu_field(word) && !is_made_of(word, MISC_LETTERS))
            return is_event_field(word) && !str_trim(rest).length;
    }
    return true;
}

struct perf_task perf_parse_task(const struct perf_header *header) {
    struct str fields = header->task;
    struct str before;
    struct word word = last_word(fields, &before);
    if (word.text.length > 8 && word.text.data[2] == ':' && is_made_of(word.text, "0123456789:.")) {
        last_word(before, &fields);
        word = last_word(fields, &before);
    }
    struct str earlier;
    struct str previous = last_word(before, &earlier).text;
    if (is_made_of(word.text, MISC_LETTERS) && (is_cpu_field(previous) || is_id_field(previous))) {
        fields = before;
        word = last_word(fields, &before);
    }
    bool has_cpu = is_cpu_field(word.text);
    if (has_cpu) {
        fields = before;
        word = last_word(fields, &before);
    }
    bool ends_the_name = header->time_is_padded && !has_cpu && before.length && word.width <= PID_WIDTH - 2;
    if (!is_id_field(word.text) || ends_the_name)
        return (struct perf_task){str_trim(fields)};
    struct str first = str_take_until(&word.text, '/');
    return word.text.length ? (struct perf_task){str_trim(before), first, word.text}
                            : (struct perf_task){str_trim(before), .tid = first};
}

struct str perf_row_within(struct str rest) {
    struct str row = {0};
    struct str whole = rest;
    // -F addr puts a data address first, and a branch's target comes after "=>".
    for (struct str from = rest; rest.length && !str_starts_with(rest, " =>"); from = rest) {
        if (is_address(take_word(&rest)))
            row = from;
    }
    struct perf_row parsed;
    return row.length || !perf_parse_row(whole, &parsed) || !parsed.module.length ? row : whole;
}

// The module is the last group in parentheses. Its path may hold some itself, as in "(/a/b (deleted))".
static struct str take_module(struct str *text) {
    if (!str_ends_with(*text, ")"))
        return STR("");
    size_t depth = 0;
    for (size_t i = text->length; i--;) {
        depth += text->data[i] == ')';
        if (text->data[i] != '(' || --depth)
            continue;
        if (i && text->data[i - 1] != ' ')
            break;
        struct str module = str_between(text->data + i + 1, text->data + text->length - 1);
        *text = str_trim(str_head(*text, i));
        return module;
    }
    // A path with a parenthesis that has no partner.
    size_t opening = str_find(*text, " (/");
    if (opening == STR_NOT_FOUND)
        return STR("");
    struct str module = str_between(text->data + opening + 2, text->data + text->length - 1);
    *text = str_head(*text, opening);
    return module;
}

// Fields such as insn and iregs follow the module on a line without a call chain.
static struct str without_trailing_fields(struct str text) {
    size_t opening = MIN(str_find(text, " (/"), str_find(text, " (["));
    if (str_ends_with(text, ")") || opening == STR_NOT_FOUND)
        return text;
    size_t closing = str_find(str_skip(text, opening), ") ");
    return closing == STR_NOT_FOUND ? text : str_head(text, opening + closing + 1);
}

bool perf_parse_row(struct str line, struct perf_row *row) {
    uint64_t address = 0;
    row->address = take_word(&line).text;
    if (!str_hex_to_u64(row->address, &address))
        return false;
    row->symbol = without_trailing_fields(str_trim(line));
    row->module = take_module(&row->symbol);
    return true;
}

struct str perf_event_base_name(struct str event) {
    static const char modifiers[] = "ukhIGHpPSDWeb";
    size_t colon = str_find_last_char(event, ':');
    if (colon != STR_NOT_FOUND && is_made_of(str_skip(event, colon + 1), modifiers))
        event = str_head(event, colon);
    if (str_find_char(event, '/') == STR_NOT_FOUND)
        return event;
    struct str rest = event;
    struct str unit = str_take_until(&rest, '/');
    struct str inside = str_take_until(&rest, '/');
    if (!str_is(unit, "cpu") && !str_starts_with(unit, "cpu_") && !str_starts_with(unit, "armv"))
        return str_contains(inside, "=") && !str_contains(inside, "event=") && !str_contains(inside, "config=") ? unit
                                                                                                                : event;
    struct str name = str_take_until(&inside, ',');
    return str_contains(name, "=") || !name.length ? event : str_head(name, str_find_char(name, ':'));
}
