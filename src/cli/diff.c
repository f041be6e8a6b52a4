#include "base/file.h"
#include "base/terminal.h"
#include "cli/earlier.h"
#include "cli/output.h"
#include "render/answers.h"
#include "render/html.h"

enum {
    DEFAULT_ROWS = 20,
    EXIT_REGRESSION = 3,
};

// Ranges whose lengths differ by more than this are not worth comparing in absolute terms.
#define UNEQUAL_LENGTHS 1.1

struct diff_settings {
    const char *output;
    bool json;
    bool normalize;
    double fail_above;
    int64_t rows;
    const char *before_since, *before_until;
    text_vector before_labels;
    struct selection selection;
};

struct sides {
    struct loaded before, after;
};

static void sides_free(struct sides *sides) {
    loaded_free(&sides->before);
    loaded_free(&sides->after);
}

static bool has_before_times(const struct diff_settings *settings) {
    return settings->before_since || settings->before_until;
}

static bool is_page(const char *path) {
    return path && str_ends_with(str_from(path), ".html");
}

static struct error *check_usage(const struct diff_settings *settings, const text_vector *sources) {
    const struct selection *selection = &settings->selection;
    bool has_two_selections =
        has_before_times(settings) || settings->before_labels.count || selection->since || selection->last;
    if (sources->count != 2 && !(sources->count == 1 && has_two_selections))
        return error_usage("give two profiles, BEFORE and AFTER, or one with --since, --last or a --before flag");
    const char *first = sources->items[0];
    if (strcmp(first, vector_last(sources)) == 0 && !source_can_be_read_again(first))
        return error_usage("a pipe cannot be read for both sides; save it to a file first");
    if (settings->output && !is_page(settings->output) && !str_ends_with(str_from(settings->output), ".svg"))
        return error_usage("%s: a comparison is drawn as .html or .svg", settings->output);
    return NULL;
}

static bool has_key_of(const text_vector *labels, const char *label) {
    size_t length = strcspn(label, "=") + 1;
    VECTOR_FOR_EACH(other, labels) {
        if (strncmp(*other, label, length) == 0)
            return true;
    }
    return false;
}

// The selection flags apply to both sides, except where a --before flag takes their place.
static struct error *load_before(const struct diff_settings *settings, struct load_request request,
                                 struct loaded *before) {
    struct selection selection = settings->selection;
    if (has_before_times(settings)) {
        selection.since = settings->before_since;
        selection.until = settings->before_until;
        selection.last = NULL;
    }
    AUTO_VECTOR text_vector labels = {0};
    VECTOR_FOR_EACH(label, &settings->before_labels)
        vector_push(&labels, *label);
    VECTOR_FOR_EACH(label, &selection.labels) {
        if (!has_key_of(&settings->before_labels, *label))
            vector_push(&labels, *label);
    }
    selection.labels = labels;
    request.selection = &selection;
    return sources_load(&request, before);
}

static amount total_of(const struct loaded *side) {
    return measure_total(side->profile, side->measure);
}

// Each file has a default kind of its own, so look for one that both have before giving up.
static struct error *agree_on_kind(struct sides *sides) {
    for (int attempt = 0; attempt < 2; attempt++) {
        struct loaded matched = attempt ? sides->after : sides->before;
        loaded_match_kind(&matched, attempt ? &sides->before : &sides->after);
        if (matched.measure.kind != NO_KIND) {
            *(attempt ? &sides->after : &sides->before) = matched;
            return NULL;
        }
    }
    const struct loaded *before = &sides->before;
    const struct loaded *after = &sides->after;
    const char *units[] = {measure_unit(before->profile, before->measure),
                           measure_unit(after->profile, after->measure)};
    bool both_count = strcmp(units[0], UNIT_SAMPLES) == 0 && strcmp(units[1], UNIT_SAMPLES) == 0;
    if (both_count || total_of(before) == 0 || total_of(after) == 0)
        return NULL;
    return error_new("%s holds %s in %s, but %s holds %s in %s; --value samples compares their counts", before->title,
                     measure_name(before->profile, before->measure), units[0], after->title,
                     measure_name(after->profile, after->measure), units[1]);
}

static void warn_of_lopsided_sides(const struct diff_settings *settings, bool is_one_source,
                                   const struct sides *sides) {
    int64_t before = loaded_duration(&sides->before);
    int64_t after = loaded_duration(&sides->after);
    bool are_ranges = is_one_source && !settings->before_labels.count;
    if (total_of(&sides->before) == 0)
        log_warning("nothing is selected in BEFORE (%s), so everything in AFTER is new", sides->before.title);
    else if (total_of(&sides->after) == 0)
        log_warning("nothing is selected in AFTER (%s), so everything in BEFORE is gone", sides->after.title);
    else if (are_ranges && !settings->normalize &&
             (double)MAX(before, after) > UNEQUAL_LENGTHS * (double)MIN(before, after))
        log_warning("BEFORE covers %s and AFTER %s; --normalize compares shares instead",
                    format_duration((double)before).text, format_duration((double)after).text);
}

static struct error *load_sides(const struct diff_settings *settings, const text_vector *sources, struct sides *sides) {
    struct load_request request = {&vector_last(sources),   1,
                                   &settings->selection,    is_page(settings->output) ? KEEP_LABELS : 0,
                                   .keeps_all_kinds = true, .may_be_empty = true};
    TRY(sources_load(&request, &sides->after));
    request.sources = sources->items;
    if (sources->count == 2 || has_before_times(settings) || settings->before_labels.count)
        TRY(load_before(settings, request, &sides->before));
    else
        TRY(sources_load_earlier(request, &sides->after, &sides->before));
    TRY(agree_on_kind(sides));
    if (total_of(&sides->before) == 0 && total_of(&sides->after) == 0)
        return error_new("no samples are selected on either side, so there is nothing to compare");
    warn_of_lopsided_sides(settings, sources->count == 1, sides);
    return NULL;
}

static struct error *draw(const struct diff_settings *settings, const struct sides *sides, const struct diff *diff) {
    const struct loaded *before = &sides->before;
    const struct loaded *after = &sides->after;
    bool lines = settings->selection.lines;
    AUTO_FREE char *title = strcmp(before->title, after->title) == 0
                                ? xasprintf("%s: before → after", after->title)
                                : xasprintf("%s → %s", before->title, after->title);
    struct html_options options = {after->measure, lines, .title = title, .before = {before->profile, before->measure},
                                   .normalize = settings->normalize};
    struct output_file file;
    TRY(output_file_open(&file, settings->output, 0666));
    if (is_page(settings->output))
        return output_file_close(&file, html_write_page(after->profile, &options, &file.out));
    return output_file_close(&file, diff_write_svg(diff, lines, title, &file.out));
}

static struct error *print(const struct diff_settings *settings, const struct diff *diff) {
    size_t rows = settings->rows > 0 ? (size_t)settings->rows : SIZE_MAX;
    struct buffer out = standard_output();
    struct text_style style = {terminal_width(STDOUT_FILENO), terminal_wants_color(STDOUT_FILENO)};
    if (settings->json)
        diff_write_json(diff, rows, &out);
    else
        diff_write_table(diff, settings->rows < 0 ? DEFAULT_ROWS : rows, style, &out);
    return standard_output_close(&out);
}

static bool has_regressed(const struct diff *diff, double limit) {
    const struct diff_row *row = diff_worst_rise(diff);
    if (!row || 100 * (row->after - row->before) <= limit * diff->before_total)
        return false;
    log_message("%s rose by %s, which is more than %g%% of the first profile's %s", row->function->name.data,
                format_amount(row->after - row->before, diff_unit(diff)).text, limit,
                format_amount(diff->before_total, diff_unit(diff)).text);
    return true;
}

static struct error *run_diff(void *raw_settings, struct invocation *invocation) {
    const struct diff_settings *settings = raw_settings;
    TRY(check_usage(settings, &invocation->operands));
    CLEANUP(sides_free) struct sides sides = {0};
    TRY(load_sides(settings, &invocation->operands, &sides));
    AUTO_DIFF struct diff diff;
    diff_build(&diff, (struct diff_side){sides.before.profile, sides.before.measure},
               (struct diff_side){sides.after.profile, sides.after.measure},
               (struct diff_options){settings->selection.lines, settings->normalize});
    if (settings->output)
        TRY(draw(settings, &sides, &diff));
    TRY(print(settings, &diff));
    if (settings->fail_above >= 0 && has_regressed(&diff, settings->fail_above))
        invocation->exit_status = EXIT_REGRESSION;
    return NULL;
}

#define SETTING(name) offsetof(struct diff_settings, name)
static const struct flag diff_flags[] = {
    {"output", 'o', FLAG_TEXT, SETTING(output), "FILE", "also draw a red and blue graph, as .html or .svg"},
    {"json", 0, FLAG_SWITCH, SETTING(json), NULL, "print JSON"},
    {"normalize", 0, FLAG_SWITCH, SETTING(normalize), NULL, "compare shares, by scaling BEFORE to AFTER's total"},
    {"fail-above", 0, FLAG_REAL, SETTING(fail_above), "PERCENT",
     "exit with 3 when a function's significant rise is over this share of BEFORE's total"},
    {"rows", 'n', FLAG_INTEGER, SETTING(rows), "ROWS",
     "how many functions to show; 0 for all (default: 20, and all in JSON)"},
    {"before-since", 0, FLAG_TEXT, SETTING(before_since), "TIME", "where BEFORE starts, if not where AFTER does"},
    {"before-until", 0, FLAG_TEXT, SETTING(before_until), "TIME", "where BEFORE ends"},
    {"before-label", 0, FLAG_LIST, SETTING(before_labels), "KEY=VALUE",
     "for BEFORE, in place of --label with that key"},
    {0},
};

const struct command command_diff = {
    .name = "diff",
    .summary = "compare two profiles, or two parts of one",
    .usage = "(BEFORE AFTER | SOURCE) [-o FILE.html|FILE.svg] [--json] [--normalize] [--fail-above PERCENT]",
    .description =
        "Lists how each function's own cost changed, the largest change first, and calls a change "
        "significant only when it is beyond sampling noise.\n\n"
        "The selection flags apply to both sides. With one SOURCE they choose AFTER, and BEFORE is chosen by "
        "the --before flags, or else is the equally long time just before.",
    .examples = "wick diff old.wick new.wick -o diff.html\n"
                "# Fail a CI job when some function adds more than 5% to the whole\n"
                "wick diff main.wick branch.wick --fail-above 5\n"
                "# The last ten minutes against the ten before\n"
                "wick diff /var/lib/wick --last 10m\n"
                "# Two releases\n"
                "wick diff http://127.0.0.1:4040 --before-label version=1.4 --label version=1.5 --normalize",
    .groups = {{"Flags", diff_flags}, {"Selection", selection_flags, SETTING(selection)}},
    .settings_size = sizeof(struct diff_settings),
    .defaults = &(const struct diff_settings){.rows = -1, .fail_above = -1},
    .run = run_diff,
};
