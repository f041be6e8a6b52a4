// wick dump
#include "base/terminal.h"
#include "cli/output.h"
#include "cli/sources.h"

struct dump_settings {
    struct selection selection;
    const char *output;
};

static struct error *run_dump(void *untyped, struct invocation *invocation) {
    const struct dump_settings *settings = untyped;
    if (!invocation->operands.count)
        return error_usage("name the flight recorder's folder");
    if (!settings->output)
        return error_usage("say where to write with -o FILE, such as -o incident.wick");
    const struct format *format = NULL;
    TRY(output_format(settings->output, strcmp(settings->output, "-") == 0 ? "wick" : NULL, &format));
    struct load_request request = {
        .selection = &settings->selection, .keep = format->writer_needs, .keeps_all_kinds = true, .may_be_empty = true};
    AUTO_LOADED struct loaded loaded;
    TRY(sources_load_operands(invocation, request, &loaded));
    const struct profile *profile = loaded.profile;
    if (!profile->samples.count && !profile->events.count)
        return error_new("%s holds nothing for that selection; `wick info %s` shows the times that it covers",
                         loaded.title, invocation->operands.items[0]);
    TRY(output_write(settings->output, format, profile,
                     &(struct write_options){loaded.measure, settings->selection.lines, loaded.title}));
    if (profile->start != NO_TIME)
        log_message("wrote %s: %s from %s", settings->output,
                    format_duration((double)(profile->end - profile->start)).text,
                    format_local_time(profile->start).text);
    return NULL;
}

static const struct flag dump_flags[] = {
    {"output", 'o', FLAG_TEXT, offsetof(struct dump_settings, output), "FILE",
     "where to write; its extension names the format"},
    {0},
};

const struct command command_dump = {
    .name = "dump",
    .summary = "copy a window out of a flight recorder's ring",
    .usage = "DIR [SELECTION] -o FILE",
    .description = "Writes a part of a ring, with every kind of sample and its events, to one file that opens on any "
                   "machine. The agent may be running.",
    .examples = "wick dump /var/lib/wick --last 10m -o incident.wick\n"
                "wick dump /var/lib/wick --since 02:55 --until 03:10 --label service=shop -o shop.wick\n",
    .groups = {{"Flags", dump_flags, 0}, {"Selection", selection_flags, offsetof(struct dump_settings, selection)}},
    .settings_size = sizeof(struct dump_settings),
    .run = run_dump,
};
