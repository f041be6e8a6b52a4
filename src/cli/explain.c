#include "base/terminal.h"
#include "cli/earlier.h"
#include "cli/output.h"
#include "render/answers.h"

struct explain_settings {
    bool json;
    struct selection selection;
};

static bool has_time_before(const struct load_request *request, const struct loaded *loaded) {
    bool can_read_again = request->source_count > 0;
    for (size_t i = 0; i < request->source_count; i++)
        can_read_again &= source_can_be_read_again(request->sources[i]);
    return can_read_again && (request->selection->since || request->selection->last) && loaded->profile->samples.count;
}

static struct error *run_explain(void *raw_settings, struct invocation *invocation) {
    const struct explain_settings *settings = raw_settings;
    const struct selection *selection = &settings->selection;
    struct load_request request = {invocation->operands.items, invocation->operands.count, selection,
                                   KEEP_LABELS | KEEP_EVENTS, .keeps_all_kinds = true};
    AUTO_LOADED struct loaded loaded;
    TRY(sources_load(&request, &loaded));
    struct explain_options options = {loaded.measure, selection->lines,
                                      loaded_write_options(&loaded, selection).is_partial};
    AUTO_LOADED struct loaded earlier = {0};
    if (has_time_before(&request, &loaded))
        TRY(sources_load_earlier(request, &loaded, &earlier));
    if (earlier.profile && loaded_duration(&earlier) > 0 && loaded_duration(&loaded) > 0) {
        options.earlier = (struct diff_side){earlier.profile, earlier.measure};
        options.earlier_scale = (amount)loaded_duration(&loaded) / (amount)loaded_duration(&earlier);
    }
    AUTO_FINDINGS finding_vector findings = explain(loaded.profile, &options);
    struct buffer out = standard_output();
    struct text_style style = {terminal_width(STDOUT_FILENO), terminal_wants_color(STDOUT_FILENO)};
    if (settings->json)
        findings_write_json(&findings, loaded.profile, &out);
    else
        findings_write_text(&findings, style, &out);
    return standard_output_close(&out);
}

static const struct flag explain_flags[] = {
    {"json", 0, FLAG_SWITCH, offsetof(struct explain_settings, json), NULL, "print JSON"},
    {0},
};

const struct command command_explain = {
    .name = "explain",
    .summary = "say what stands out in a profile, and what usually helps",
    .usage = "SOURCE... [--json]",
    .description =
        "Prints a few findings, each with its share, its evidence and the usual remedy: the widest leaf and "
        "its callers, garbage collection, JIT compilation, boxing, repeated deoptimisation, lock contention, "
        "waiting, and reasons to doubt the profile.\n\n"
        "With --since or --last it also says what is new against the time just before.",
    .examples = "wick explain profile.wick\n"
                "# What changed at three in the morning?\n"
                "wick explain /var/lib/wick --since 02:55 --until 03:10",
    .groups = {{"Flags", explain_flags}, {"Selection", selection_flags, offsetof(struct explain_settings, selection)}},
    .settings_size = sizeof(struct explain_settings),
    .run = run_explain,
};
