#include "render/svg.h"

#include <math.h>

#include "base/embedded.h"
#include "base/utf8.h"
#include "codec/markup.h"

enum {
    SIDE_MARGIN = 10,
    DEFAULT_WIDTH = 1200,
    DEFAULT_FRAME_HEIGHT = 16,
    DEFAULT_FONT_SIZE = 12
};
// Of an average character, against the font's size.
#define CHARACTER_WIDTH 0.59

struct box {
    uint32_t node, depth;
    amount start;
};

struct drawing {
    const struct call_tree *tree;
    struct svg_options options;
    struct buffer *out;
    VECTOR(struct box) boxes; // callers before their callees
    uint32_t deepest;
    amount total;
    double scale; // pixels for a unit of value
    double top, height;
    struct buffer tooltip;
    rgb *colors; // by function; 0 until needed, since no palette has black
};

static void lay_out(struct drawing *drawing) {
    const struct call_tree *tree = drawing->tree;
    amount least = svg_least_share(&drawing->options) * drawing->total;
    AUTO_VECTOR VECTOR(amount) next_start = {0}; // by depth
    vector_push(&next_start, 0);
    vector_push(&drawing->boxes, (struct box){0});
    for (struct tree_walk walk = {0}; call_tree_step(tree, &walk);) {
        if (walk.is_leaving) {
            next_start.count--;
            continue;
        }
        amount start = drawing->options.starts ? drawing->options.starts[walk.node] : vector_last(&next_start);
        vector_last(&next_start) += tree->nodes.items[walk.node].total;
        walk.is_leaving = tree->nodes.items[walk.node].total < least;
        if (walk.is_leaving)
            continue;
        vector_push(&drawing->boxes, (struct box){walk.node, (uint32_t)next_start.count, start});
        drawing->deepest = MAX(drawing->deepest, (uint32_t)next_start.count);
        vector_push(&next_start, start);
    }
}

// With two decimals at most. printf() would take most of the time of a large graph.
static void add_hundredths(struct buffer *out, double number, bool keep_zeros) {
    double scaled = (number > 0 ? MIN(number, 1e15) : 0) * 100;
    int64_t hundredths = (int64_t)scaled;
    hundredths += scaled - (double)hundredths >= 0.5;
    buffer_add_decimal(out, (uint64_t)hundredths / 100);
    char fraction[] = {'.', (char)('0' + hundredths / 10 % 10), (char)('0' + hundredths % 10)};
    memcpy(buffer_reserve(out, sizeof(fraction)), fraction, sizeof(fraction));
    out->length += keep_zeros || hundredths % 10 ? 3 : hundredths % 100 ? 2 : 0;
}

static inline void add_attribute(struct buffer *out, const char *name, double number) {
    buffer_add_char(out, ' ');
    buffer_add(out, name);
    buffer_add(out, "=\"");
    add_hundredths(out, number, false);
    buffer_add_char(out, '"');
}

static void add_color(struct buffer *out, rgb color) {
    buffer_add(out, "rgb(");
    buffer_add_decimal(out, color >> 16);
    buffer_add_char(out, ',');
    buffer_add_decimal(out, color >> 8 & 0xff);
    buffer_add_char(out, ',');
    buffer_add_decimal(out, color & 0xff);
    buffer_add_char(out, ')');
}

static void describe_value(struct drawing *drawing, amount value) {
    const char *unit = measure_unit(drawing->tree->profile, drawing->tree->measure);
    const char *count_name = drawing->options.count_name;
    bool unit_shows = !count_name && (strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_BYTES) == 0);
    struct buffer *tooltip = &drawing->tooltip;
    tooltip->length = 0;
    buffer_add(tooltip, unit_shows ? format_amount(value, unit).text : format_count(value).text);
    if (!unit_shows) {
        buffer_add_char(tooltip, ' ');
        buffer_add(tooltip, count_name ? count_name : unit);
    }
    buffer_add(tooltip, ", ");
    if (value == drawing->total)
        buffer_add(tooltip, "100");
    else
        add_hundredths(tooltip, (double)(100 * value / drawing->total), true);
    buffer_add_char(tooltip, '%');
}

static double baseline_of(const struct svg_options *options) {
    return (double)(options->frame_height - 1) / 2 + options->font_size / 3;
}

static void write_label(struct drawing *drawing, struct str name, double x, double y, double width) {
    double room = floor((width - 9) / (drawing->options.font_size * CHARACTER_WIDTH));
    if (room < 3)
        return;
    struct buffer *out = drawing->out;
    buffer_add(out, "<text");
    add_attribute(out, "x", x + 3);
    add_attribute(out, "y", y + baseline_of(&drawing->options));
    buffer_add_char(out, '>');
    if ((double)utf8_count(name) > room) {
        markup_escape(out, utf8_head(name, ((size_t)room - 1) / 2));
        buffer_add(out, "…");
        name = utf8_tail(name, (size_t)room / 2);
    }
    markup_escape(out, name);
    buffer_add(out, "</text>");
}

static rgb color_of(struct drawing *drawing, uint32_t node, const struct function *function) {
    rgb of_root = 0;
    rgb *color = node ? &drawing->colors[drawing->tree->nodes.items[node].function] : &of_root;
    if (!*color)
        *color = palette_color(drawing->options.palette, drawing->tree->profile, function);
    return *color;
}

static void write_box(struct drawing *drawing, const struct box *box) {
    static const struct function everything = {{"all", 3}, {.role = ROLE_ROOT}};
    const struct svg_options *options = &drawing->options;
    const struct function *function = box->node ? call_tree_function(drawing->tree, box->node) : &everything;
    amount value = drawing->tree->nodes.items[box->node].total;
    rgb color = color_of(drawing, box->node, function);
    describe_value(drawing, value);
    if (options->decorate)
        options->decorate(options->context, box->node, &color, &drawing->tooltip);

    struct buffer *out = drawing->out;
    buffer_add(out, "<g data-box=\"");
    buffer_add_real(out, box->start);
    buffer_add_char(out, ' ');
    buffer_add_real(out, value);
    buffer_add_char(out, ' ');
    buffer_add_decimal(out, utf8_count(function->name));
    buffer_add(out, "\"><title>");
    markup_escape(out, function->name);
    buffer_add(out, " (");
    markup_escape(out, buffer_str(&drawing->tooltip));
    buffer_add(out, ")</title><rect");

    double x = SIDE_MARGIN + (double)box->start * drawing->scale;
    double y =
        drawing->top + (double)options->frame_height * (options->inverted ? box->depth : drawing->deepest - box->depth);
    double width = (double)value * drawing->scale;
    add_attribute(out, "x", x);
    add_attribute(out, "y", y);
    add_attribute(out, "width", width);
    add_attribute(out, "height", (double)options->frame_height - 1);
    buffer_add(out, " fill=\"");
    add_color(out, color);
    buffer_add(out, "\" rx=\"2\"/>");
    write_label(drawing, function->name, x, y, width);
    buffer_add(out, "</g>\n");
}

static void write_text(struct drawing *drawing, const char *attributes, double x, double y, const char *text) {
    buffer_printf(drawing->out, "<text %s", attributes);
    add_attribute(drawing->out, "x", x);
    add_attribute(drawing->out, "y", y);
    buffer_add_char(drawing->out, '>');
    markup_escape(drawing->out, str_from(text));
    buffer_add(drawing->out, "</text>\n");
}

static void write_opening(struct drawing *drawing, rgb top_color, rgb bottom_color) {
    const struct svg_options *options = &drawing->options;
    struct buffer *out = drawing->out;
    buffer_add(out, "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"no\"?>\n<svg version=\"1.1\" "
                    "xmlns=\"http://www.w3.org/2000/svg\"");
    add_attribute(out, "width", (double)options->width);
    add_attribute(out, "height", drawing->height);
    buffer_printf(out, " viewBox=\"0 0 %.0f %.0f\" font-family=\"", (double)options->width, drawing->height);
    markup_escape(out, str_from(options->font_type));
    buffer_add_char(out, '"');
    add_attribute(out, "font-size", options->font_size);
    buffer_add(out, ">\n");
    if (options->notes) {
        buffer_add(out, "<desc>");
        markup_escape(out, str_from(options->notes));
        buffer_add(out, "</desc>\n");
    }
    buffer_printf(out,
                  "<defs><linearGradient id=\"background\" x1=\"0\" y1=\"0\" x2=\"0\" y2=\"1\"><stop "
                  "stop-color=\"#%06x\" offset=\"5%%\"/>"
                  "<stop stop-color=\"#%06x\" offset=\"95%%\"/></linearGradient></defs>\n",
                  top_color, bottom_color);
    buffer_add(
        out,
        "<style>#frames g,.button{cursor:pointer}#frames g:hover rect{stroke:#000;stroke-width:.5}.hidden{display:none}"
        ".caller,.button{opacity:.6}.button:hover,.on{opacity:1}.on{font-weight:bold}</style>\n"
        "<rect width=\"100%\" height=\"100%\" fill=\"url(#background)\"/>\n");
}

static void write_captions(struct drawing *drawing) {
    const struct svg_options *options = &drawing->options;
    double size = options->font_size;
    double middle = (double)options->width / 2;
    double right = (double)options->width - SIDE_MARGIN;
    double foot = drawing->height - size;
    write_text(drawing, "id=\"title\" text-anchor=\"middle\" font-size=\"1.4em\"", middle, 2 * size, options->title);
    if (options->subtitle)
        write_text(drawing, "id=\"subtitle\" text-anchor=\"middle\" fill=\"#555\"", middle, 4 * size,
                   options->subtitle);
    write_text(drawing, "id=\"unzoom\" class=\"hidden\"", SIDE_MARGIN, 2 * size, "Reset Zoom");
    write_text(drawing, "id=\"search\" class=\"button\" text-anchor=\"end\"", right - 2.5 * size, 2 * size, "Search");
    write_text(drawing, "id=\"ignorecase\" class=\"button\" text-anchor=\"end\"", right, 2 * size, "ic");
    write_text(drawing, "id=\"matched\" text-anchor=\"end\"", right, foot, "");
    write_text(drawing, "id=\"nametype\"", SIDE_MARGIN, foot, options->name_type);
    double name_type_width = (double)(utf8_count(str_from(options->name_type)) + 1) * size * CHARACTER_WIDTH;
    write_text(drawing, "id=\"details\"", SIDE_MARGIN + name_type_width, foot, "");
}

static void write_frames(struct drawing *drawing) {
    struct buffer *out = drawing->out;
    buffer_add(out, "<g id=\"frames\"");
    add_attribute(out, "data-left", SIDE_MARGIN);
    add_attribute(out, "data-width", (double)drawing->options.width - 2 * SIDE_MARGIN);
    add_attribute(out, "data-character-width", drawing->options.font_size * CHARACTER_WIDTH);
    add_attribute(out, "data-baseline", baseline_of(&drawing->options));
    add_attribute(out, "data-inverted", drawing->options.inverted);
    buffer_add(out, ">\n");
    VECTOR_FOR_EACH(box, &drawing->boxes)
        write_box(drawing, box);
    // Escaped, because minified code may hold the "]]>" that would end a CDATA section.
    buffer_add(out, "</g>\n<script>");
    markup_escape(out, str_trim(EMBEDDED_FILE(svg_js)));
    buffer_add(out, "</script>\n</svg>\n");
}

static struct svg_options with_defaults(struct svg_options options) {
    options.title = options.title ? options.title : options.inverted ? "Icicle Graph" : "Flame Graph";
    options.width = options.width ? options.width : DEFAULT_WIDTH;
    options.frame_height = options.frame_height ? options.frame_height : DEFAULT_FRAME_HEIGHT;
    options.font_type = options.font_type ? options.font_type : "Verdana, sans-serif";
    options.font_size = options.font_size > 0 ? options.font_size : DEFAULT_FONT_SIZE;
    options.name_type = options.name_type ? options.name_type : "Function:";
    options.palette = options.palette ? options.palette : "kind";
    return options;
}

double svg_least_share(const struct svg_options *options) {
    return fmax(options->least_share,
                options->least_pixels / fmax((double)(with_defaults(*options).width - 2 * SIDE_MARGIN), 1));
}

struct error *svg_write(const struct call_tree *tree, const struct svg_options *options, struct buffer *out) {
    struct drawing drawing = {tree, with_defaults(*options), out, .total = tree->nodes.items[0].total};
    options = &drawing.options;
    if (options->width <= 2 * SIDE_MARGIN)
        return error_usage("--width must be more than %d", 2 * SIDE_MARGIN);
    rgb top_color = 0;
    rgb bottom_color = 0;
    TRY(palette_background(options->palette, options->background, &top_color, &bottom_color));
    drawing.scale = (double)(options->width - 2 * SIDE_MARGIN) / (drawing.total > 0 ? (double)drawing.total : 1);
    drawing.colors = xcalloc(tree->functions.count, sizeof(rgb));
    lay_out(&drawing);
    drawing.top = ceil(options->font_size * (options->subtitle ? 5 : 3));
    drawing.height = ceil(drawing.top + (double)options->frame_height * (drawing.deepest + 1) + 3 * options->font_size);
    write_opening(&drawing, top_color, bottom_color);
    write_captions(&drawing);
    write_frames(&drawing);
    free(drawing.colors);
    vector_free(&drawing.boxes);
    buffer_free(&drawing.tooltip);
    return NULL;
}
