#include "cli/output.h"
#include "cli/sources.h"
#include "format/folded.h"

struct fold_settings {
    struct selection selection;
    struct perf_naming perf;
    bool all;
    const char *output;
};

// stackcollapse-perf.pl's marks are as useful on any other source.
static void mark_frames(struct profile *profile, struct perf_naming naming) {
    VECTOR_FOR_EACH(frame, &profile->frames) {
        bool is_compiled_at_run_time = frame->kind == FRAME_JIT || frame->kind == FRAME_JAVA || frame->kind == FRAME_JS;
        if (!frame->mark && naming.kernel && frame->kind == FRAME_KERNEL)
            frame->mark = 'k';
        else if (!frame->mark && naming.jit && is_compiled_at_run_time)
            frame->mark = 'j';
    }
}

static struct error *run_fold(void *raw_settings, struct invocation *invocation) {
    struct fold_settings *settings = raw_settings;
    settings->perf.kernel |= settings->all;
    settings->perf.jit |= settings->all;
    AUTO_LOADED struct loaded loaded;
    TRY(sources_load_operands(
        invocation, (struct load_request){.selection = &settings->selection, .perf = settings->perf}, &loaded));
    mark_frames(loaded.profile, settings->perf);
    struct write_options options = loaded_write_options(&loaded, &settings->selection);
    return output_write(settings->output, &format_folded, loaded.profile, &options);
}

#define SETTING(name) offsetof(struct fold_settings, name)
static const struct flag fold_flags[] = {
    {"output", 'o', FLAG_TEXT, SETTING(output), "FILE", "write here and not to standard output"},
    {0},
};

static const struct flag stackcollapse_flags[] = {
    {"pid", 0, FLAG_SWITCH, SETTING(perf.pid), NULL, "in perf's output, add the PID to the process name"},
    {"tid", 0, FLAG_SWITCH, SETTING(perf.tid), NULL, "in perf's output, add the PID and TID to the process name"},
    {"kernel", 0, FLAG_SWITCH, SETTING(perf.kernel), NULL, "mark kernel functions with _[k]"},
    {"jit", 0, FLAG_SWITCH, SETTING(perf.jit), NULL, "mark JIT-compiled functions with _[j]"},
    {"all", 0, FLAG_SWITCH, SETTING(all), NULL, "both --kernel and --jit"},
    {"addrs", 0, FLAG_SWITCH, SETTING(perf.addresses), NULL,
     "in perf's output, give the address where there is no symbol"},
    {"event-filter", 0, FLAG_TEXT, SETTING(selection.event), "EVENT", "the same as --event"},
    {0},
};

const struct command command_fold = {
    .name = "fold",
    .summary = "print folded stacks",
    .usage = "SOURCE... [FLAGS]",
    .description = "Prints a sorted \"root;...;leaf value\" line for each distinct stack, as FlameGraph's "
                   "stackcollapse scripts do.",
    .examples = "wick fold profile.wick --value samples\n"
                "perf script | wick fold --all | wick flame > flame.svg",
    .groups = {{"Flags", fold_flags},
               {"As in stackcollapse-perf.pl", stackcollapse_flags},
               {"Selection", selection_flags, SETTING(selection)}},
    .settings_size = sizeof(struct fold_settings),
    .defaults = &(const struct fold_settings){.output = "-"},
    .run = run_fold,
};
