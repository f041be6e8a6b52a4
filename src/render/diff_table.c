#include <math.h>
#include <stdio.h>

#include "base/terminal.h"
#include "base/utf8.h"
#include "codec/json_writer.h"
#include "render/answers.h"

enum {
    CELL_COUNT = 4,
    NARROWEST_CELL = 9,
};

static struct short_text format_change(amount change, const char *unit) {
    struct short_text result;
    const char *sign = change > 0 ? "+" : "-";
    snprintf(result.text, sizeof(result.text), "%s%.46s", change == 0 ? "" : sign,
             format_amount(fabsl(change), unit).text);
    return result;
}

static struct short_text format_ratio(amount before, amount after) {
    struct short_text result;
    if (before == 0 || after == 0)
        snprintf(result.text, sizeof(result.text), "%s", before == 0 ? "new" : "gone");
    else
        snprintf(result.text, sizeof(result.text), "%+.0Lf%%",
                 roundl(100 * (after - before) / before) + 0); // adding 0 turns -0 into 0
    return result;
}

static void add_line(struct buffer *out, const char *const cells[CELL_COUNT], size_t cell_width, struct str name,
                     size_t width) {
    for (size_t i = 0; i < CELL_COUNT; i++) {
        size_t length = utf8_count(str_from(cells[i]));
        buffer_printf(out, "%*s%s ", (int)(cell_width - MIN(cell_width, length)), "", cells[i]);
    }
    buffer_add_char(out, ' ');
    size_t used = CELL_COUNT * (cell_width + 1) + 1;
    terminal_escape_fitted(out, name, width ? MAX(width, used + NARROWEST_CELL) - used : SIZE_MAX);
}

static void add_summary(const struct diff *diff, struct buffer *out) {
    const char *unit = diff_unit(diff);
    amount before = diff->before.nodes.items[0].total;
    size_t significant = 0;
    VECTOR_FOR_EACH(row, &diff->rows)
        significant += row->is_significant;
    terminal_escape(out, str_from(diff_kind(diff)));
    buffer_printf(out, ": %s → %s", format_amount(before, unit).text, format_amount(diff->after_total, unit).text);
    if (before > 0 && diff->after_total > 0)
        buffer_printf(out, " (%s)", format_ratio(before, diff->after_total).text);
    if (significant)
        buffer_printf(out, "; %zu significant change%s\n", significant, significant == 1 ? "" : "s");
    else
        buffer_add(out, "; no function changed beyond sampling noise\n");
    if (diff->test.scale != 1)
        buffer_add(out, "BEFORE is scaled to the same total, so shares are compared\n");
}

void diff_write_table(const struct diff *diff, size_t most_rows, struct text_style style, struct buffer *out) {
    const char *unit = diff_unit(diff);
    size_t cell_width = strlen(format_amount(MAX(diff->before_total, diff->after_total), unit).text) + 1;
    cell_width = MAX(cell_width, NARROWEST_CELL);
    add_summary(diff, out);
    buffer_add(out, style.in_color ? "\x1b[1m" : "");
    add_line(out, (const char *[]){"BEFORE", "AFTER", "CHANGE", "VERDICT"}, cell_width, STR("FUNCTION"), style.width);
    buffer_add(out, style.in_color ? "\x1b[0m\n" : "\n");
    for (size_t i = 0; i < MIN(diff->rows.count, most_rows); i++) {
        const struct diff_row *row = &diff->rows.items[i];
        struct short_text before = format_amount(row->before, unit);
        struct short_text after = format_amount(row->after, unit);
        struct short_text change = format_change(row->after - row->before, unit);
        struct short_text ratio = format_ratio(row->before, row->after);
        const char *cells[] = {before.text, after.text, change.text, row->is_significant ? ratio.text : "noise"};
        bool is_colored = style.in_color && row->is_significant;
        if (is_colored)
            buffer_add(out, row->after > row->before ? "\x1b[31m" : "\x1b[34m");
        add_line(out, cells, cell_width, row->function->name, style.width);
        buffer_add(out, is_colored ? "\x1b[0m\n" : "\n");
    }
}

static void write_json_row(const struct diff_row *row, struct json_writer *json) {
    json_begin_object(json);
    json_string(json_key(json, "name"), row->function->name);
    json_number(json_key(json, "before"), row->before);
    json_number(json_key(json, "after"), row->after);
    json_boolean(json_key(json, "significant"), row->is_significant);
    json_text(json_key(json, "kind"), frame_kind_name(row->function->frame.kind));
    json_number(json_key(json, "before_total"), row->before_total);
    json_number(json_key(json, "after_total"), row->after_total);
    json_end_object(json);
}

void diff_write_json(const struct diff *diff, size_t most_rows, struct buffer *out) {
    struct json_writer json = {out};
    json_begin_object(&json);
    json_text(json_key(&json, "event"), diff_kind(diff));
    json_text(json_key(&json, "unit"), diff_unit(diff));
    json_number(json_key(&json, "before"), diff->before.nodes.items[0].total);
    json_number(json_key(&json, "after"), diff->after_total);
    json_number(json_key(&json, "scale"), diff->test.scale);
    json_begin_array(json_key(&json, "rows"));
    for (size_t i = 0; i < MIN(diff->rows.count, most_rows); i++)
        write_json_row(&diff->rows.items[i], &json);
    json_end_array(&json);
    json_end_object(&json);
    json_end_line(&json);
}
