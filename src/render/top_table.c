#include "render/top_table.h"

#include "analyze/tiers.h"
#include "base/terminal.h"
#include "base/utf8.h"
#include "codec/json_writer.h"

enum {
    SHARE_WIDTH = 7,
    KIND_WIDTH = 7,
    WIDTH_FOR_ALL_COLUMNS = 72
};

struct layout {
    size_t value_width; // 0 in a terminal too narrow for values and kinds
    size_t name_width;
};

static void add_right_aligned(struct buffer *out, const char *text, size_t width) {
    size_t length = utf8_count(str_from(text));
    buffer_printf(out, "%*s%s ", (int)(width - MIN(width, length)), "", text);
}

static struct layout fit(const struct top *top, const char *unit, size_t width) {
    struct layout layout = {0};
    if (!width || width >= WIDTH_FOR_ALL_COLUMNS)
        layout.value_width = MAX(strlen(format_amount(top->total, unit).text), 9);
    size_t used =
        (size_t)2 * (SHARE_WIDTH + 1) + 1 + (layout.value_width ? 2 * (layout.value_width + 1) + KIND_WIDTH : 0);
    layout.name_width = width ? MAX(width, used + 1) - used : SIZE_MAX;
    return layout;
}

// The cells are: self share, self, total share, total, kind.
static void add_line(struct buffer *out, struct layout layout, const char *const cells[5], struct str name) {
    for (size_t i = 0; i < 4; i += 2) {
        add_right_aligned(out, cells[i], SHARE_WIDTH);
        if (layout.value_width)
            add_right_aligned(out, cells[i + 1], layout.value_width);
    }
    buffer_printf(out, " %-*s", layout.value_width ? KIND_WIDTH : 0, layout.value_width ? cells[4] : "");
    terminal_escape_fitted(out, name, layout.name_width);
}

void top_write_table(const struct top *top, size_t most_rows, size_t width, bool in_color, struct buffer *out) {
    const char *unit = measure_unit(top->tree.profile, top->tree.measure);
    struct layout layout = fit(top, unit, width);
    buffer_add(out, in_color ? "\x1b[1m" : "");
    add_line(out, layout, (const char *[]){"SELF%", "SELF", "TOTAL%", "TOTAL", "KIND"}, STR("FUNCTION"));
    buffer_add(out, in_color ? "\x1b[0m\n" : "\n");
    for (size_t i = 0; i < MIN(top->rows.count, most_rows); i++) {
        const struct top_row *row = &top->rows.items[i];
        AUTO_FREE char *self_share = xasprintf("%.1f%%", 100 * row->self_share);
        AUTO_FREE char *total_share = xasprintf("%.1f%%", 100 * row->total_share);
        struct short_text self = format_amount(row->self, unit);
        struct short_text total = format_amount(row->total, unit);
        const char *cells[] = {self_share, self.text, total_share, total.text,
                               frame_kind_name(row->function->frame.kind)};
        add_line(out, layout, cells, row->function->name);
        buffer_add_char(out, '\n');
    }
}

static void write_tiers(struct json_writer *json, const struct tier_costs *costs, amount total) {
    if (costs->by_tier[TIER_NONE] < total) {
        json_begin_object(json_key(json, "tiers"));
        for (enum frame_tier tier = TIER_INTERPRETED; tier < TIER_COUNT; tier++)
            json_number(json_key(json, frame_tier_name(tier)), costs->by_tier[tier]);
        json_end_object(json);
    }
    if (costs->inlined > 0)
        json_number(json_key(json, "inlined"), costs->inlined);
}

// `tiers` may be NULL.
static void write_json_row(struct json_writer *json, const struct call_tree *tree, const struct top_row *row,
                           const struct tier_costs *tiers) {
    const struct profile *profile = tree->profile;
    const struct frame *frame = &row->function->frame;
    json_begin_object(json);
    json_string(json_key(json, "name"), row->function->name);
    json_text(json_key(json, "kind"), frame_kind_name(frame->kind));
    json_string(json_key(json, "file"), profile_string(profile, frame->file));
    json_string(json_key(json, "module"), profile_string(profile, frame->module));
    json_number(json_key(json, "self"), row->self);
    json_number(json_key(json, "total"), row->total);
    if (tiers)
        write_tiers(json, &tiers[row->function - tree->functions.items], row->total);
    json_end_object(json);
}

void top_write_json(const struct top *top, size_t most_rows, struct buffer *out) {
    const struct profile *profile = top->tree.profile;
    struct json_writer json = {out};
    json_begin_object(&json);
    json_text(json_key(&json, "event"), measure_name(profile, top->tree.measure));
    json_text(json_key(&json, "unit"), measure_unit(profile, top->tree.measure));
    json_number(json_key(&json, "total"), top->total);
    AUTO_FREE struct tier_costs *tiers = tier_costs_of(&top->tree);
    json_begin_array(json_key(&json, "rows"));
    for (size_t i = 0; i < MIN(top->rows.count, most_rows); i++)
        write_json_row(&json, &top->tree, &top->rows.items[i], tiers);
    json_end_array(&json);
    json_end_object(&json);
    json_end_line(&json);
}
