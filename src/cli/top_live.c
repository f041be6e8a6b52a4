#include "cli/top_live.h"

#include "base/file.h"
#include "base/terminal.h"
#include "cli/record_summary.h"
#include "model/copy.h"

#include <sys/ioctl.h>

enum {
    WINDOW_SECONDS = 5,
    USUAL_ROWS = 20,
    HEADING_ROWS = 3,
};

#define CLEAR_SCREEN "\033[H\033[J"

// The last few seconds, each by itself so that the oldest can be dropped.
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
    *slot = profile_new(0);
    profile_merge(*slot, latest);
}

static size_t rows_that_fit(void) {
    struct winsize size;
    bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > HEADING_ROWS;
    return is_known ? (size_t)size.ws_row - HEADING_ROWS : USUAL_ROWS;
}

static void draw(const struct window *window, const struct recorder_progress *progress, size_t rows,
                 struct buffer *out) {
    AUTO_PROFILE struct profile *recent = profile_new(0);
    size_t seconds = MIN(window->count, WINDOW_SECONDS);
    for (size_t i = 0; i < seconds; i++)
        profile_merge(recent, window->seconds[i]);
    buffer_add(out, isatty(STDOUT_FILENO) ? CLEAR_SCREEN : window->count > 1 ? "\n" : "");
    buffer_printf(out, "the last %zu s of %zu process%s (%s engine, %u Hz); Ctrl-C to stop\n", seconds,
                  progress->processes, progress->processes == 1 ? "" : "es", progress->engine, progress->frequency);
    if (recent->samples.count == 0)
        buffer_add(out, "  no samples: it is idle. -e wall shows where it waits\n");
    else
        summary_add_hottest(recent, measure_of(recent, recent->default_kind, VALUE_WEIGHT),
                            rows ? rows : rows_that_fit(), terminal_width(STDOUT_FILENO), out);
}

struct error *top_live(const struct record_flags *flags, size_t rows) {
    AUTO_RECORD_OPTIONS struct record_options options = {0};
    TRY(record_options_from(flags, NULL, &options));
    options.without_events = true;
    AUTO_RECORDER struct recorder *recorder = NULL;
    TRY(recorder_start(&options, &recorder));
    CLEANUP(window_free) struct window window = {0};
    for (;;) {
        TRY(recorder_run(recorder, SECOND));
        if (recorder_is_over(recorder) && window.count > 0)
            return NULL;
        window_add(&window, recorder_profile(recorder));
        recorder_clear(recorder);
        AUTO_BUFFER struct buffer out = {0};
        struct recorder_progress progress = recorder_progress(recorder);
        draw(&window, &progress, rows, &out);
        if (write_fully(STDOUT_FILENO, out.data, out.length) != 0 || recorder_is_over(recorder))
            return NULL;
    }
}
