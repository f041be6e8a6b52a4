#include "base/terminal.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "render/event_list.h"

struct events_settings {
    struct selection selection;
    text_vector types;
    bool json;
};

// Like `jfr print --events`, this takes a list with commas, and a JFR type without its "jdk." prefix.
static bool is_wanted(const text_vector *types, struct str type) {
    size_t dot = str_find_last_char(type, '.');
    struct str simple_name = dot == STR_NOT_FOUND ? type : str_skip(type, dot + 1);
    VECTOR_FOR_EACH(list, types) {
        for (struct str rest = str_from(*list); rest.length;) {
            struct str wanted = str_trim(str_take_until(&rest, ','));
            if (str_equal(wanted, type) || str_equal(wanted, simple_name))
                return true;
        }
    }
    return !types->count;
}

static struct error *run_events(void *raw_settings, struct invocation *invocation) {
    const struct events_settings *settings = raw_settings;
    struct load_request request = {.selection = &settings->selection,
                                   .keep = KEEP_EVENTS | KEEP_LABELS,
                                   .keeps_all_kinds = true,
                                   .may_be_empty = true};
    AUTO_LOADED struct loaded loaded;
    TRY(sources_load_operands(invocation, request, &loaded));
    struct profile *profile = loaded.profile;
    profile_sort_by_time(profile);
    struct buffer out = standard_output();
    size_t shown = 0;
    VECTOR_FOR_EACH(event, &profile->events) {
        if (!is_wanted(&settings->types, profile_string(profile, event->type)))
            continue;
        (settings->json ? event_write_json : event_write_text)(profile, event, loaded.origin, &out);
        shown++;
    }
    if (!shown)
        log_message("no events are selected; `wick info` lists the types that there are");
    return standard_output_close(&out);
}

#define SETTING(name) offsetof(struct events_settings, name)
static const struct flag events_flags[] = {
    {"type", 0, FLAG_LIST, SETTING(types), "NAME", "only events of this type; repeatable"},
    {"json", 0, FLAG_SWITCH, SETTING(json), NULL, "print one JSON object a line"},
    {0},
};

const struct command command_events = {
    .name = "events",
    .summary = "list GC pauses, compilations and other events",
    .usage = "SOURCE... [--type NAME] [--json]",
    .description =
        "Lists events in time order. wick's own types are gc, compile, deopt, class-load, exception, exec, exit and "
        "usage; a JFR file keeps all of its own.",
    .examples = "# What was the collector doing during that slow request?\n"
                "wick events profile.wick --type gc --since 12s --until 13.5s\n"
                "wick events app.jfr --type jdk.GarbageCollection --json",
    .groups = {{"Flags", events_flags}, {"Selection", selection_flags, SETTING(selection)}},
    .settings_size = sizeof(struct events_settings),
    .run = run_events,
};
