#include "analyze/chart.h"
#include "base/file.h"
#include "base/terminal.h"
#include "cli/flame_colors.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "format/folded.h"
#include "render/html.h"

struct flame_settings {
    struct selection selection;
    struct svg_options svg;
    const char *output;
    const char *least_width;
    text_vector colors;
    bool hash, consistent_palette, reverse, chart, negate;
};

static struct error *parse_least_width(struct flame_settings *settings) {
    struct str text = str_from(settings->least_width);
    bool is_share = str_take_suffix(&text, "%");
    long double number = SVG_DEFAULT_LEAST_PIXELS;
    if (settings->least_width && (!str_to_real(text, &number) || number < 0))
        return error_usage("--minwidth: '%s' is not a number of pixels or a percentage", settings->least_width);
    settings->svg.least_pixels = is_share ? 0 : (double)number;
    settings->svg.least_share = is_share ? (double)number / 100 : 0;
    return NULL;
}

// flamegraph.pl takes a flag's first letters, and its own examples say --color=java for --colors.
static struct error *take_palette_from_colors(struct flame_settings *settings) {
    size_t kept = 0;
    VECTOR_FOR_EACH(color, &settings->colors) {
        struct str names = STR(PALETTE_NAMES);
        bool is_palette = false;
        while (names.length && !is_palette)
            is_palette = str_is(str_take_until(&names, '|'), *color);
        if (is_palette)
            settings->svg.palette = *color;
        else if (strchr(*color, '='))
            settings->colors.items[kept++] = *color;
        else
            return error_usage("--color: '%s' is neither REGEX=COLOR nor one of " PALETTE_NAMES, *color);
    }
    settings->colors.count = kept;
    return NULL;
}

// NO_KIND unless the profile is a folded file of two columns, and the second is being drawn.
static kind_id before_column(const struct loaded *loaded) {
    const struct profile *profile = loaded->profile;
    for (kind_id id = 0; id < profile->kinds.count; id++) {
        if (str_is(profile_string(profile, profile->kinds.items[id].name), FOLDED_BEFORE))
            return strcmp(measure_name(profile, loaded->measure), FOLDED_AFTER) == 0 ? id : NO_KIND;
    }
    return NO_KIND;
}

static struct error *draw_svg(struct flame_settings *settings, const struct loaded *loaded, struct buffer *out) {
    struct svg_options svg = settings->svg;
    // Scripts written for flamegraph.pl get its colours; sources that know their frames' languages show those.
    if (!svg.palette)
        svg.palette = strcmp(profile_metadata(loaded->profile, "format"), format_folded.name) == 0 ? "hot" : "kind";
    if (settings->chart)
        chart_order_samples(loaded->profile);
    AUTO_CALL_TREE struct call_tree tree;
    bool needs_every_node = settings->chart || before_column(loaded) != NO_KIND;
    call_tree_build_pruned(&tree, loaded->profile, loaded->measure, settings->selection.lines,
                           needs_every_node ? 0 : svg_least_share(&svg));
    CLEANUP(flame_colors_free) struct flame_colors colors = {&tree, .negate = settings->negate};
    AUTO_FREE amount *starts = settings->chart ? chart_unroll(&tree) : NULL;
    if (!settings->chart)
        call_tree_sort(&tree);
    if (!settings->chart && before_column(loaded) != NO_KIND)
        flame_colors_compare(&colors, before_column(loaded));
    else
        loaded_mention_other_kinds(loaded, &settings->selection);
    if (settings->consistent_palette)
        TRY(flame_colors_keep_consistent(&colors, svg.palette));
    svg.title = !svg.title && settings->chart ? "Flame Chart" : svg.title;
    svg.starts = starts;
    svg.decorate = flame_colors_decorate;
    svg.context = &colors;
    return svg_write(&tree, &svg, out);
}

static struct error *draw_page(struct flame_settings *settings, const struct loaded *loaded, struct buffer *out) {
    struct write_options common = loaded_write_options(loaded, &settings->selection);
    struct html_options html = {
        .measure = common.measure,
        .keep_lines = common.keep_lines,
        .is_partial = common.is_partial,
        .title = settings->svg.title ? settings->svg.title : common.title,
        .colors = &settings->colors,
    };
    if (before_column(loaded) != NO_KIND) {
        html.before = (struct diff_side){loaded->profile, {before_column(loaded)}};
        html.before_title = "the first column";
    }
    return html_write_page(loaded->profile, &html, out);
}

static struct error *run_flame(void *raw_settings, struct invocation *invocation) {
    struct flame_settings *settings = raw_settings;
    TRY(parse_least_width(settings));
    TRY(take_palette_from_colors(settings));
    const char *path = settings->output ? settings->output : isatty(STDOUT_FILENO) ? "flame.html" : "-";
    bool is_page = str_ends_with(str_from(path), ".html") || str_ends_with(str_from(path), ".htm");
    if (!is_page && !str_ends_with(str_from(path), ".svg") && strcmp(path, "-") != 0 &&
        !str_starts_with(str_from(path), "/dev/"))
        return error_usage("%s: a flame graph is drawn as .html or .svg; `wick convert` writes other formats", path);
    struct load_request request = {.selection = &settings->selection, .keeps_all_kinds = true};
    request.keep = is_page ? KEEP_ALL : settings->chart ? KEEP_TIMES | KEEP_LABELS : 0;
    AUTO_LOADED struct loaded loaded;
    TRY(sources_load_operands(invocation, request, &loaded));
    if (measure_total(loaded.profile, loaded.measure) <= 0)
        return error_new("there is nothing to draw: no selected sample has a value");
    if (settings->reverse)
        reverse_stacks(loaded.profile);
    struct output_file file;
    TRY(output_file_open(&file, path, 0666));
    TRY(output_file_close(&file, (is_page ? draw_page : draw_svg)(settings, &loaded, &file.out)));
    if (!settings->output && is_page)
        log_message("wrote %s", path);
    return NULL;
}

#define SETTING(name) offsetof(struct flame_settings, name)
static const struct flag flame_flags[] = {
    {"output", 'o', FLAG_TEXT, SETTING(output), "FILE", "FILE.html for the interactive page, or FILE.svg"},
    {"color", 0, FLAG_LIST, SETTING(colors), "REGEX=COLOR",
     "on the page, give frames that match a colour of their own; repeatable"},
    {"title", 0, FLAG_TEXT, SETTING(svg.title), "TEXT", "the heading"},
    {"reverse", 0, FLAG_SWITCH, SETTING(reverse), NULL, "merge stacks from the leaf"},
    {0},
};

static const struct flag svg_flags[] = {
    {"subtitle", 0, FLAG_TEXT, SETTING(svg.subtitle), "TEXT", "a second heading"},
    {"width", 0, FLAG_INTEGER, SETTING(svg.width), "PIXELS", "of the image (default: 1200)"},
    {"height", 0, FLAG_INTEGER, SETTING(svg.frame_height), "PIXELS", "of each frame (default: 16)"},
    {"minwidth", 0, FLAG_TEXT, SETTING(least_width), "PIXELS",
     "leave out narrower frames; may be a percentage (default: 0.1)"},
    {"fonttype", 0, FLAG_TEXT, SETTING(svg.font_type), "FONT", "the font (default: Verdana)"},
    {"fontsize", 0, FLAG_REAL, SETTING(svg.font_size), "SIZE", "its size (default: 12)"},
    {"countname", 0, FLAG_TEXT, SETTING(svg.count_name), "TEXT", "what the values count"},
    {"nametype", 0, FLAG_TEXT, SETTING(svg.name_type), "TEXT", "what the frames are (default: Function:)"},
    {"colors", 0, FLAG_TEXT, SETTING(svg.palette), PALETTE_NAMES,
     "the palette (default: hot for folded input, and otherwise kind)"},
    {"bgcolors", 0, FLAG_TEXT, SETTING(svg.background), "COLOR", "yellow, blue, green, grey or #rrggbb"},
    {"hash", 0, FLAG_SWITCH, SETTING(hash), NULL, "colour by a hash of the name, as wick always does"},
    {"cp", 0, FLAG_SWITCH, SETTING(consistent_palette), NULL, "keep colours the same between graphs, in ./palette.map"},
    {"inverted", 0, FLAG_SWITCH, SETTING(svg.inverted), NULL, "hang the graph from the top"},
    {"flamechart", 0, FLAG_SWITCH, SETTING(chart), NULL, "keep time order and do not merge"},
    {"negate", 0, FLAG_SWITCH, SETTING(negate), NULL, "swap red and blue for a folded file of two columns"},
    {"notes", 0, FLAG_TEXT, SETTING(svg.notes), "TEXT", "a remark to keep inside the file"},
    {0},
};

const struct command command_flame = {
    .name = "flame",
    .summary = "draw a flame graph",
    .usage = "SOURCE... [-o FILE.html|FILE.svg]",
    .description =
        "Draws an interactive page that works offline, or a standalone SVG. Without -o it writes SVG to standard "
        "output when that is a pipe or a file, and flame.html when it is a terminal.",
    .examples = "wick flame profile.wick -o profile.html\n"
                "# Ten minutes out of a flight recorder\n"
                "wick flame /var/lib/wick --since 02:55 --until 03:05 -o incident.html\n"
                "perf script | wick fold | wick flame --title 'Before the fix' > flame.svg",
    .groups = {{"Flags", flame_flags},
               {"SVG, as in flamegraph.pl", svg_flags},
               {"Selection", selection_flags, SETTING(selection)}},
    .settings_size = sizeof(struct flame_settings),
    .run = run_flame,
};
