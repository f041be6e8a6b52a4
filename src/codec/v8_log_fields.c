#include "codec/v8_log_fields.h"

#include "base/utf8.h"

struct str v8_log_take_field(struct str *line) {
    if (!str_take_prefix(line, "\""))
        return str_take_until(line, ',');
    size_t end = 0;
    for (; end < line->length; end++) {
        bool is_quote = line->data[end] == '"';
        if (is_quote && !str_starts_with(str_skip(*line, end), "\"\""))
            break;
        end += is_quote || line->data[end] == '\\';
    }
    struct str field = str_head(*line, end);
    struct str rest = str_skip(*line, end + 1);
    // A newer log does not escape a quote that a name starts with.
    if (rest.length && rest.data[0] != ',') {
        *line = (struct str){line->data - 1, line->length + 1};
        return str_take_until(line, ',');
    }
    *line = str_skip(rest, 1);
    return field;
}

bool v8_log_take_number(struct str *line, uint64_t *value) {
    struct str field = str_take_until(line, ',');
    return str_starts_with(field, "0x") ? str_hex_to_u64(field, value) : str_to_u64(field, value);
}

// Removes one UTF-16 unit's escape from the start of `text`.
static bool take_escape(struct str *text, uint64_t *unit) {
    size_t digits = str_starts_with(*text, "\\x") ? 2 : str_starts_with(*text, "\\u") ? 4 : 0;
    if (!digits || text->length < 2 + digits || !str_hex_to_u64(str_head(str_skip(*text, 2), digits), unit))
        return false;
    *text = str_skip(*text, 2 + digits);
    return true;
}

struct str v8_log_unescape(struct str field, struct buffer *scratch) {
    scratch->length = 0;
    while (field.length) {
        uint64_t unit;
        uint64_t low;
        if (take_escape(&field, &unit)) {
            if ((unit & 0xfc00) == 0xd800 && take_escape(&field, &low))
                unit = 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff);
            utf8_encode(scratch, unit ? (uint32_t)unit : 0xfffd);
        } else if (str_take_prefix(&field, "\\n")) {
            buffer_add_char(scratch, '\n');
        } else {
            bool is_escaped = str_starts_with(field, "\\\\") || str_starts_with(field, "\\,");
            buffer_add_char(scratch, field.data[is_escaped]);
            field = str_skip(field, 1 + (size_t)is_escaped);
        }
    }
    return buffer_str(scratch);
}

static bool take_last_number(struct str *text, uint64_t *number) {
    size_t colon = str_find_last_char(*text, ':');
    if (colon == STR_NOT_FOUND || !str_to_u64(str_skip(*text, colon + 1), number))
        return false;
    text->length = colon;
    return true;
}

uint32_t v8_log_take_line_number(struct str *place) {
    uint64_t line = 0;
    // The oldest logs give no column.
    if (take_last_number(place, &line))
        take_last_number(place, &line);
    return (uint32_t)MIN(line, UINT32_MAX);
}
