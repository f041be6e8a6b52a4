#include "cli/top.h"

#include "base/terminal.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "render/top_table.h"

enum {
    DEFAULT_ROWS = 20
};

static void write_summary(const struct top *top, size_t shown, size_t width, struct buffer *out) {
    const struct profile *profile = top->tree.profile;
    const char *unit = measure_unit(profile, top->tree.measure);
    bool unit_shows = strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_BYTES) == 0;
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "%s: %s%s%s", measure_name(profile, top->tree.measure), format_amount(top->total, unit).text,
                  unit_shows ? "" : " ", unit_shows ? "" : unit);
    amount samples = measure_total(profile, (struct measure){top->tree.measure.kind, VALUE_SAMPLES});
    if (strcmp(unit, UNIT_SAMPLES) != 0 && samples > 0)
        buffer_printf(&line, " in %s samples", format_count(samples).text);
    if (shown < top->rows.count)
        buffer_printf(&line, "; the first %zu of %s functions", shown, format_count(top->rows.count).text);
    terminal_escape_fitted(out, buffer_str(&line), width ? width : SIZE_MAX);
    buffer_add_char(out, '\n');
}

static struct error *run_top(void *raw_settings, struct invocation *invocation) {
    const struct top_settings *settings = raw_settings;
    if (settings->pids.count && invocation->operands.count)
        return error_usage("give either -p for a live view or profiles to read, not both");
    if (settings->pids.count)
        return WICK_RECORDER ? top_live(settings) : error_new("this build of wick only reads profiles");
    AUTO_LOADED struct loaded loaded;
    TRY(sources_load_operands(invocation, (struct load_request){.selection = &settings->selection}, &loaded));
    CLEANUP(top_free) struct top top;
    top_build(&top, loaded.profile, loaded.measure, settings->selection.lines, strcmp(settings->by, "total") == 0);
    size_t rows = settings->rows > 0 ? (size_t)settings->rows : SIZE_MAX;
    struct buffer out = standard_output();
    if (settings->json) {
        top_write_json(&top, rows, &out);
    } else {
        rows = settings->rows < 0 ? DEFAULT_ROWS : rows;
        size_t width = terminal_width(STDOUT_FILENO);
        write_summary(&top, rows, width, &out);
        top_write_table(&top, rows, width, terminal_wants_color(STDOUT_FILENO), &out);
    }
    return standard_output_close(&out);
}

#define SETTING(name) offsetof(struct top_settings, name)
static const struct flag top_flags[] = {
    {"rows", 'n', FLAG_INTEGER, SETTING(rows), "ROWS",
     "how many functions to show; 0 for all (default: 20, and all in JSON)"},
    {"by", 0, FLAG_TEXT, SETTING(by), "self|total",
     "rank by a function's own cost (the default), or with all that it calls"},
    {"json", 0, FLAG_SWITCH, SETTING(json), NULL, "print JSON"},
    {0},
};

static const struct flag live_flags[] = {
    {"pid", 'p', FLAG_LIST, SETTING(pids), "PID[,PID]", "sample running processes and redraw every second"},
    {"duration", 'd', FLAG_DURATION, SETTING(duration), "DURATION", "stop after this long"},
    {"frequency", 'F', FLAG_INTEGER, SETTING(frequency), "HZ", "samples a second"},
    {"engine", 0, FLAG_TEXT, SETTING(engine), "auto|bpf|ptrace", "how to sample"},
    {0},
};

const struct command command_top = {
    .name = "top",
    .summary = "list the costliest functions",
    .usage = "(SOURCE... | -p PID) [-n ROWS] [--by self|total] [--json]",
    .description =
        "Lists functions by what they cost themselves (self) and with all that they call (total). A recursive "
        "function counts once in a total.",
    .examples = "wick top profile.wick\n"
                "# Who allocates under handleRequest?\n"
                "wick top app.jfr -e alloc --focus handleRequest\n"
                "# Watch a running process\n"
                "wick top -p 1234",
    .groups = {{"Flags", top_flags}, {"Live view", live_flags}, {"Selection", selection_flags, SETTING(selection)}},
    .settings_size = sizeof(struct top_settings),
    .defaults = &(const struct top_settings){.rows = -1, .by = "self", .engine = "auto"},
    .run = run_top,
};
