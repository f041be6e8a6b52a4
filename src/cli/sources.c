#include "cli/sources.h"

#include "base/terminal.h"

#define SETTING(name) offsetof(struct selection, name)
const struct flag selection_flags[] = {
    {"event", 'e', FLAG_TEXT, SETTING(event), "KIND",
     "cpu, wall, offcpu, lock, io, alloc, heap, or a name from the file"},
    {"value", 0, FLAG_TEXT, SETTING(value), "samples|weight|bytes",
     "count samples, add what they stand for (the default), or add the bytes that io moved"},
    {"since", 0, FLAG_TEXT, SETTING(since), "TIME", "start here: RFC 3339, a local 03:00, or an offset such as 1.5s"},
    {"until", 0, FLAG_TEXT, SETTING(until), "TIME", "end here"},
    {"last", 0, FLAG_TEXT, SETTING(last), "DURATION", "only this much from the end, such as 10m"},
    {"label", 0, FLAG_LIST, SETTING(labels), "KEY=VALUE",
     "keep samples with this label; repeatable. Built in: process, pid, thread, tid, host, container, service"},
    {"focus", 0, FLAG_LIST, SETTING(focus), "RE", "keep stacks with a frame that matches"},
    {"ignore", 0, FLAG_LIST, SETTING(ignore), "RE", "drop stacks with a frame that matches"},
    {"hide", 0, FLAG_LIST, SETTING(hide), "RE", "remove frames that match"},
    {"group-by", 0, FLAG_TEXT, SETTING(group_by), "KEY", "put a label's value at the root"},
    {"lines", 0, FLAG_SWITCH, SETTING(lines), NULL, "keep source lines apart"},
    {0},
};

extern const struct source_type source_url, source_store, source_ring;

// The first that claims a source reads it.
static const struct source_type *const source_types[] = {
#if WICK_RECORDER
    &source_url,  &source_store,
#endif
    &source_ring, &source_folder, &source_file,
};

static const struct source_type *type_of(const char *source) {
    const struct source_type *const *row = source_types;
    while (!(*row)->claims(source))
        row++;
    return *row;
}

// When every source can tell its time range, the selection is resolved first and chunks outside it are never unpacked.
static struct error *resolve_times_early(const struct load_request *request, struct read_options *options,
                                         int64_t *origin) {
    int64_t start = NO_TIME;
    int64_t end = NO_TIME;
    for (size_t i = 0; i < request->source_count; i++) {
        const struct source_type *type = type_of(request->sources[i]);
        if (!type->selects_time_and_labels &&
            !(type->find_time_range && type->find_time_range(request->sources[i], &start, &end)))
            return NULL;
    }
    if (start == NO_TIME || start < -INT64_MAX / 2 || end > INT64_MAX / 2)
        return NULL;
    struct time_range range;
    TRY(selection_time_range(request->selection, start, end, &range));
    *origin = start;
    options->has_time_range = true;
    options->since = range.since;
    options->until = range.until;
    return NULL;
}

static struct error *read_sources(const struct load_request *request, const struct read_options *options,
                                  bool that_select, struct profile *profile, size_t *count) {
    for (size_t i = 0; i < request->source_count; i++) {
        const struct source_type *type = type_of(request->sources[i]);
        if (type->selects_time_and_labels != that_select)
            continue;
        TRY(type->read(request->sources[i], request, options, profile));
        ++*count;
    }
    return NULL;
}

static struct error *apply_times(const struct selection *selection, const struct read_options *options,
                                 struct loaded *loaded) {
    struct profile *profile = loaded->profile;
    struct time_range range = {options->since, options->until};
    bool has_times = profile->start != NO_TIME && (profile_has_times(profile) || !profile->samples.count);
    if (!has_times && (profile->samples.count || !options->has_time_range))
        return error_new("%s has no sample times, so --since, --until and --last cannot select from it", loaded->title);
    if (!options->has_time_range)
        TRY(selection_time_range(selection, profile->start, profile->end, &range));
    if (selection->since && selection->until && range.until <= range.since)
        return error_usage("--until %s is not after --since %s", selection->until, selection->since);
    bool had_samples = profile->samples.count > 0;
    select_time_range(profile, range);
    if (had_samples && !profile->samples.count && !profile->has_wall_clock)
        log_message("%s does not know the time of day; only offsets from its start, such as 1.5s, can select from it",
                    loaded->title);
    return NULL;
}

// A recording of something that never happened is an answer, and a reader may pass over the kinds that -e leaves out.
static bool holds_nothing(const struct profile *profile, const struct selection *selection) {
    const char *format = profile_metadata(profile, "format");
    bool is_imported = *format && strcmp(format, "wick") != 0;
    return !profile->samples.count &&
           (!profile->kinds.count || (is_imported && !selection->event && !profile->events.count));
}

static struct error *read_and_narrow(const struct load_request *request, struct loaded *loaded) {
    const struct selection *selection = request->selection;
    CLEANUP(interner_free) struct interner seen_chunks = {0};
    struct read_options options = {.kind = selection->event, .seen_chunks = &seen_chunks, .perf = request->perf};
    if (selection_has_times(selection))
        TRY(resolve_times_early(request, &options, &loaded->origin));
    size_t count = 0;
    TRY(read_sources(request, &options, false, loaded->profile, &count));
    loaded->origin = options.has_time_range ? loaded->origin : loaded->profile->start;
    bool read_everything = count == request->source_count && !options.has_time_range;
    if (read_everything && !request->may_be_empty && holds_nothing(loaded->profile, selection))
        return error_new("%s holds no samples", loaded->title);
    if (count && selection_has_times(selection))
        TRY(apply_times(selection, &options, loaded));
    select_labels(loaded->profile, &selection->labels);
    return read_sources(request, &options, true, loaded->profile, &count);
}

void loaded_mention_other_kinds(const struct loaded *loaded, const struct selection *selection) {
    const struct profile *profile = loaded->profile;
    AUTO_FREE bool *has_samples = xcalloc(profile->kinds.count, sizeof(bool));
    VECTOR_FOR_EACH(sample, &profile->samples)
        has_samples[sample->kind] = true;
    AUTO_BUFFER struct buffer others = {0};
    const char *shown = measure_name(profile, loaded->measure);
    for (kind_id id = 0; id < profile->kinds.count; id++) {
        const char *name = profile_text(profile, profile->kinds.items[id].name);
        if (id == loaded->measure.kind || !has_samples[id])
            continue;
        if (strcmp(name, shown) == 0)
            log_warning("left out the %s samples that are measured in %s, which cannot be added to %s; "
                        "--value samples adds their counts",
                        name, profile_text(profile, profile->kinds.items[id].unit),
                        profile_text(profile, profile->kinds.items[loaded->measure.kind].unit));
        else
            buffer_printf(&others, "%s%s", others.length ? ", " : "", name);
    }
    if (others.length && !selection->event)
        log_message("showing %s and leaving out %s; choose with -e", shown, buffer_text(&others));
}

// Sources that weigh one kind in different units still agree on what a sample is.
static void count_across_units(struct profile *profile, struct measure *measure) {
    string_id name = profile->kinds.items[measure->kind].name;
    size_t units = 0;
    VECTOR_FOR_EACH(kind, &profile->kinds)
        units += kind->name == name;
    if (units < 2)
        return;
    AUTO_FREE char *text = str_copy(profile_string(profile, name));
    kind_id counted = profile_add_kind(profile, str_from(text), STR(UNIT_SAMPLES));
    VECTOR_FOR_EACH(sample, &profile->samples) {
        if (sample->kind == counted || profile->kinds.items[sample->kind].name != name)
            continue;
        sample->kind = counted;
        sample->weight = sample->count;
    }
    *measure = measure_of(profile, counted, VALUE_SAMPLES);
}

static char *title_of(const struct load_request *request) {
    struct str name = str_from(request->sources[0]);
    str_take_suffix(&name, "/");
    // A URL may hold a password.
    size_t credentials_end = str_contains(name, "://") ? str_find_last_char(name, '@') : STR_NOT_FOUND;
    name = credentials_end == STR_NOT_FOUND ? str_basename(name) : str_skip(name, credentials_end + 1);
    if (str_is(name, "-"))
        name = STR("standard input");
    if (request->source_count == 1)
        return str_copy(name);
    return xasprintf("%.*s and %zu more", STR_ARG(name), request->source_count - 1);
}

static struct error *load(const struct load_request *request, struct loaded *loaded) {
    const struct selection *selection = request->selection;
    TRY(selection_check(selection));
    loaded->title = title_of(request);
    struct profile *profile = loaded->profile = profile_new(request->keep | selection_needs(selection));
    TRY(read_and_narrow(request, loaded));
    loaded->origin = loaded->origin == NO_TIME ? profile->start : loaded->origin;
    TRY(select_measure(profile, selection, &loaded->measure));
    if (loaded->measure.kind != NO_KIND && str_is(str_from(selection->value), "samples"))
        count_across_units(profile, &loaded->measure);
    profile->default_kind = loaded->measure.kind;
    if (!request->keeps_all_kinds)
        loaded_mention_other_kinds(loaded, selection);
    if (!request->keeps_all_kinds || selection->event)
        select_only_kind(profile, loaded->measure.kind);
    TRY(select_stacks(profile, selection));
    VECTOR_FOR_EACH(note, &profile->notes)
        log_message("%s", profile_text(profile, *note));
    if (!profile->samples.count && !request->may_be_empty)
        log_warning("no %s samples are selected",
                    loaded->measure.kind == NO_KIND ? "stack" : measure_name(profile, loaded->measure));
    return NULL;
}

struct error *sources_load(const struct load_request *request, struct loaded *loaded) {
    static const char *const standard_input[] = {"-"};
    *loaded = (struct loaded){0};
    if (request->source_count)
        return load(request, loaded);
    if (isatty(STDIN_FILENO))
        return error_usage("name a profile to read, such as profile.wick, or pipe one in");
    struct load_request piped = *request;
    piped.sources = standard_input;
    piped.source_count = 1;
    return load(&piped, loaded);
}

struct error *sources_load_operands(const struct invocation *invocation, struct load_request request,
                                    struct loaded *loaded) {
    request.sources = invocation->operands.items;
    request.source_count = invocation->operands.count;
    return sources_load(&request, loaded);
}

struct write_options loaded_write_options(const struct loaded *loaded, const struct selection *selection) {
    bool is_partial = selection->labels.count || selection->focus.count || selection->ignore.count;
    return (struct write_options){loaded->measure, selection->lines, loaded->title, is_partial};
}

void loaded_free(struct loaded *loaded) {
    profile_free(loaded->profile);
    free(loaded->title);
    *loaded = (struct loaded){0};
}
