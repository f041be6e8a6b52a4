#include "cli/output.h"
#include "cli/sources.h"

struct convert_settings {
    struct selection selection;
    const char *output;
    const char *format;
};

static struct error *run_convert(void *raw_settings, struct invocation *invocation) {
    const struct convert_settings *settings = raw_settings;
    if (!settings->output && !settings->format)
        return error_usage("say where to write with -o FILE, such as -o profile.pb.gz");
    const char *path = settings->output ? settings->output : "-";
    const struct format *format = NULL;
    TRY(output_format(path, settings->format, &format));
    struct load_request request = {
        .selection = &settings->selection, .keep = format->writer_needs, .keeps_all_kinds = format->writer_needs != 0};
    AUTO_LOADED struct loaded loaded;
    TRY(sources_load_operands(invocation, request, &loaded));
    struct write_options options = loaded_write_options(&loaded, &settings->selection);
    return output_write(path, format, loaded.profile, &options);
}

#define SETTING(name) offsetof(struct convert_settings, name)
static const struct flag convert_flags[] = {
    {"output", 'o', FLAG_TEXT, SETTING(output), "FILE", "where to write; its extension names the format"},
    {"format", 0, FLAG_TEXT, SETTING(format), "NAME",
     "the format to write, whatever the extension; see `wick help formats`"},
    {0},
};

const struct command command_convert = {
    .name = "convert",
    .summary = "merge profiles and write them in another format",
    .usage = "SOURCE... -o FILE [--format NAME]",
    .description =
        "Merges its sources and writes them as .wick, .folded, .pb.gz (pprof), .speedscope.json, .cpuprofile, "
        ".callgrind, .pstats, .dot, .html or .svg. A format that holds one kind of sample gets the one that -e names, "
        "or the default.",
    .examples = "wick convert app.jfr -o app.pb.gz\n"
                "wick convert monday.wick tuesday.wick -o both.wick\n"
                "wick convert profile.wick --format dot | dot -Tpng > calls.png",
    .groups = {{"Flags", convert_flags}, {"Selection", selection_flags, SETTING(selection)}},
    .settings_size = sizeof(struct convert_settings),
    .run = run_convert,
};
