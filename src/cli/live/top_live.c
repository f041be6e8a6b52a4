// `wick top -p PID`: the costliest functions of the last few seconds, redrawn every second.
#include "base/terminal.h"
#include "cli/live/record_flags.h"
#include "cli/output.h"
#include "cli/top.h"
#include "model/copy.h"
#include "render/top_table.h"

#include <errno.h>
#include <sys/ioctl.h>

enum {
    WINDOW_SECONDS = 5,
    USUAL_ROWS = 20,
    HEADING_ROWS = 3,
};

#define CLEAR_SCREEN "\033[H\033[J"

// Each second by itself, so that the oldest can be dropped.
struct window {
    struct profile *seconds[WINDOW_SECONDS];
    size_t count; // of all seconds so far
};

static void window_free(struct window *window) {
    for (size_t i = 0; i < WINDOW_SECONDS; i++)
        profile_free(window->seconds[i]);
}

static void window_add(struct window *window, const struct profile *latest) {
    struct profile **slot = &window->seconds[window->count++ % WINDOW_SECONDS];
    profile_free(*slot);
    *slot = profile_new(KEEP_LABELS);
    profile_merge(*slot, latest);
}

static size_t rows_to_show(const struct top_settings *settings) {
    if (settings->rows >= 0)
        return settings->rows ? (size_t)settings->rows : SIZE_MAX;
    struct winsize size;
    bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > HEADING_ROWS;
    return is_known ? (size_t)size.ws_row - HEADING_ROWS : USUAL_ROWS;
}

// Without a terminal each table follows the last.
static void write_table(const struct top *top, const struct top_settings *settings, const struct window *window,
                        const struct recorder_progress *progress, struct buffer *out) {
    const struct profile *profile = top->tree.profile;
    buffer_add(out, isatty(STDOUT_FILENO) ? CLEAR_SCREEN : window->count > 1 ? "\n" : "");
    buffer_printf(out, "%s: %s in the last %zu s (%s engine, %u Hz)\n", measure_name(profile, top->tree.measure),
                  format_amount(top->total, measure_unit(profile, top->tree.measure)).text,
                  MIN(window->count, WINDOW_SECONDS), progress->engine, progress->frequency);
    if (top->rows.count == 0)
        buffer_add(out, "no samples; -e wall shows where an idle process waits\n");
    else
        top_write_table(top, rows_to_show(settings), terminal_width(STDOUT_FILENO), terminal_wants_color(STDOUT_FILENO),
                        out);
}

static struct error *draw(const struct top_settings *settings, const struct window *window,
                          const struct recorder_progress *progress) {
    const struct selection *selection = &settings->selection;
    AUTO_PROFILE struct profile *recent = profile_new(KEEP_LABELS);
    for (size_t i = 0; i < MIN(window->count, WINDOW_SECONDS); i++)
        profile_merge(recent, window->seconds[i]);
    struct measure measure;
    select_labels(recent, &selection->labels);
    TRY(select_measure(recent, selection, &measure));
    TRY(select_stacks(recent, selection));
    CLEANUP(top_free) struct top top;
    top_build(&top, recent, measure, selection->lines, strcmp(settings->by, "total") == 0);
    struct buffer out = standard_output();
    if (settings->json)
        top_write_json(&top, settings->rows > 0 ? (size_t)settings->rows : SIZE_MAX, &out);
    else
        write_table(&top, settings, window, progress, &out);
    return standard_output_close(&out);
}

static struct error *watch(const struct top_settings *settings, struct recorder *recorder) {
    CLEANUP(window_free) struct window window = {0};
    while (!recorder_is_over(recorder)) {
        TRY(recorder_run(recorder, SECOND));
        window_add(&window, recorder_profile(recorder));
        recorder_clear(recorder);
        struct recorder_progress progress = recorder_progress(recorder);
        struct error *error = draw(settings, &window, &progress);
        if (error && error->code == EPIPE) { // as in `wick top -p 1234 | head`
            error_free(error);
            break;
        }
        TRY(error);
    }
    return NULL;
}

struct error *top_live(const struct top_settings *settings) {
    TRY(selection_check(&settings->selection));
    if (selection_has_times(&settings->selection))
        return error_usage("the live view shows the last %d seconds, so it takes no time range", WINDOW_SECONDS);
    const char *kind = settings->selection.event;
    struct record_flags flags = RECORD_FLAG_DEFAULTS;
    flags.pids = settings->pids;
    flags.kinds = (text_vector){.items = &kind, .count = kind != NULL};
    flags.engine = settings->engine;
    flags.duration = settings->duration ? settings->duration : flags.duration;
    flags.frequency = settings->frequency ? settings->frequency : flags.frequency;
    flags.no_events = true;
    AUTO_RECORD_OPTIONS struct record_options options = {0};
    TRY(record_options_from(&flags, NULL, &options));
    AUTO_RECORDER struct recorder *recorder = NULL;
    TRY(recorder_start(&options, &recorder));
    return watch(settings, recorder);
}
