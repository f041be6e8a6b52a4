#include "cli/output.h"
#include "cli/sources.h"
#include "render/summary.h"

struct info_settings {
    struct selection selection;
    bool json;
};

static struct error *run_info(void *raw_settings, struct invocation *invocation) {
    const struct info_settings *settings = raw_settings;
    struct load_request request = {.selection = &settings->selection, .keeps_all_kinds = true, .may_be_empty = true};
    // Events can be counted as they pass, unless some are to be left out.
    request.keep = selection_needs(&settings->selection) ? KEEP_EVENTS : 0;
    AUTO_LOADED struct loaded loaded;
    TRY(sources_load_operands(invocation, request, &loaded));
    struct buffer out = standard_output();
    (settings->json ? summary_write_json : summary_write_text)(loaded.profile, &out);
    return standard_output_close(&out);
}

static const struct flag info_flags[] = {
    {"json", 0, FLAG_SWITCH, offsetof(struct info_settings, json), NULL, "print JSON"},
    {0},
};

const struct command command_info = {
    .name = "info",
    .summary = "say what a profile holds",
    .usage = "SOURCE... [--json]",
    .description = "Prints a profile's format, time range, kinds of sample, and how many events of each type it has.",
    .examples = "wick info profile.wick\n"
                "wick info app.jfr --json",
    .groups = {{"Flags", info_flags}, {"Selection", selection_flags, offsetof(struct info_settings, selection)}},
    .settings_size = sizeof(struct info_settings),
    .run = run_info,
};
