// Starting a recording, and the profile that it fills.
#include "record/state.h"

#include "base/terminal.h"
#include "base/units.h"
#include "record/engines.h"
#include "target/vms.h"

#include <stdio.h>

// Past these sizes the profile and the caches start afresh, so that memory stays flat however long a recording runs.
enum {
    MOST_STACKS_PER_HZ = 1500,
    FEWEST_STACKS = 150000,
    MOST_NAMES = 100000,
    MOST_STRINGS = 50000,
    MOST_LABEL_SETS = 8000,
};

enum {
    MOST_WARNINGS = 40,
    PROMPT_NICENESS = -10,
};

#define EVENT_BUDGET 0.003
#define CONTINUOUS_EVENT_BUDGET 0.001
#define CLOCK_STEP MILLISECOND
#define WAIT_KINDS (KIND_BIT(KIND_OFFCPU) | KIND_BIT(KIND_LOCK) | KIND_BIT(KIND_IO))

void recorder_warn(struct recorder *recorder, const char *message) {
    bool is_new = false;
    if (recorder->warnings.entries.count < MOST_WARNINGS)
        interner_add(&recorder->warnings, str_from(message), &is_new);
    if (is_new)
        log_warning("%s", message);
}

static void warn(void *recorder, const char *message) {
    recorder_warn(recorder, message);
}

static void set_frequency_metadata(struct recorder *recorder) {
    char text[16];
    snprintf(text, sizeof text, "%u", recorder->frequency);
    profile_set_metadata(recorder->profile, "frequency", text);
}

static void set_command_metadata(struct recorder *recorder) {
    const struct record_options *options = recorder->options;
    AUTO_BUFFER struct buffer line = {0};
    buffer_add(&line, options->command[0]);
    for (size_t i = 1; options->with_command_lines && options->command[i]; i++)
        buffer_printf(&line, " %s", options->command[i]);
    profile_set_metadata(recorder->profile, "command", buffer_text(&line));
}

static bool estimates_waits(const struct recorder *recorder) {
    return (recorder->options->kinds & WAIT_KINDS) && !recorder->engine_type->finds_processes;
}

static void start_profile(struct recorder *recorder) {
    const struct record_options *options = recorder->options;
    profile_free(recorder->profile);
    struct profile *profile = recorder->profile = profile_new(KEEP_ALL);
    profile->has_wall_clock = true;
    for (enum sample_kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!kinds_have(options->kinds, kind))
            continue;
        const char *unit = kind == KIND_ALLOC || kind == KIND_HEAP ? UNIT_BYTES : UNIT_NANOSECONDS;
        kind_id id = recorder->kinds[kind] =
            profile_add_kind(profile, str_from(sample_kind_name(kind)), str_from(unit));
        profile->kinds.items[id].is_estimated = kinds_have(WAIT_KINDS, kind) && estimates_waits(recorder);
    }
    profile->default_kind = recorder->kinds[options->default_kind];
    profile_set_metadata(profile, "engine", recorder->engine_type->name);
    set_frequency_metadata(recorder);
    if (options->command)
        set_command_metadata(recorder);
    namer_reset(&recorder->namer, profile);
    map_free(&recorder->wait_classes);
    MAP_FOR_EACH(entry, &recorder->subjects)
        labels_forget(entry->pointer);
}

static bool has_outgrown(const struct recorder *recorder) {
    const struct profile *profile = recorder->profile;
    size_t scale = recorder->options->is_continuous ? 1 : 8;
    return profile->stacks.count > MAX(FEWEST_STACKS, (size_t)recorder->frequency * MOST_STACKS_PER_HZ) ||
           recorder->namer.entries.count > scale * MOST_NAMES ||
           profile->strings.entries.count > scale * MOST_STRINGS ||
           profile->label_sets.entries.count > scale * MOST_LABEL_SETS;
}

// The offset changes only between chunks, and only when the time of day has been stepped.
static void follow_clock(struct recorder *recorder) {
    int64_t before = clock_ns(CLOCK_MONOTONIC);
    int64_t offset = clock_ns(CLOCK_REALTIME) - before;
    int64_t doubt = clock_ns(CLOCK_MONOTONIC) - before;
    if (llabs(offset - recorder->clock_offset) > CLOCK_STEP + doubt)
        recorder->clock_offset = offset;
}

void recorder_clear(struct recorder *recorder) {
    if (has_outgrown(recorder) && !recorder->keeps_ids)
        start_profile(recorder);
    else
        profile_clear_samples(recorder->profile);
    follow_clock(recorder);
    profile_cover_time(recorder->profile, recorder_time(recorder, recorder->now));
}

static void make_world(struct recorder *recorder) {
    const struct record_options *options = recorder->options;
    recorder->world.mappings =
        (struct mapping_context){.store = object_store_new(), .warn_context = recorder, .warn = warn};
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        recorder->world.runtimes[i] = (struct runtime_recording){
            .kinds = options->kinds,
            .wants_events = !options->without_events,
            .has_probes = recorder->engine_type->add_probe != NULL,
            .duration_ns = options->duration,
            .event_budget = options->is_continuous ? CONTINUOUS_EVENT_BUDGET : EVENT_BUDGET,
            .alloc_period = options->alloc_period,
            .sink = {recorder, events_add, samples_on_runtime, warn},
        };
    }
}

static struct error *fork_command(struct recorder *recorder) {
    struct launch_plan *plan = &recorder->plan;
    launch_plan_init(plan, recorder->options->command);
    if (recorder->options->user)
        TRY(command_plan_user(plan, recorder->options->user));
    TRY(feeds_open(recorder, plan));
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        if (runtimes[i]->prepare_launch)
            TRY(runtimes[i]->prepare_launch(&recorder->world.runtimes[i], plan));
    }
    return command_fork(&recorder->command, plan, &recorder->signals.inheritance);
}

static struct error *start_engine(struct recorder *recorder) {
    struct engine_options options = {
        .scope = recorder->scope,
        .command = recorder->options->command ? recorder->options->command[0] : NULL,
        .cgroup_fd = recorder->cgroup_fd,
        .kinds = recorder->options->kinds,
        .frequency = recorder->frequency,
        .sink = {.context = recorder,
                 .sample = samples_on_raw,
                 .process = subjects_on_event,
                 .probe = subjects_on_probe,
                 .lost = samples_on_lost,
                 .dropped_hits = events_drop_hits,
                 .warn = warn},
    };
    TRY(recorder->engine_type->open(&options, &recorder->engine));
    recorder->namer.engine = recorder->engine;
    recorder->now = clock_ns(CLOCK_MONOTONIC);
    TRY(scope_add_first(recorder));
    MAP_FOR_EACH(entry, &recorder->subjects)
        subjects_settle(recorder, entry->pointer);
    TRY(recorder->engine_type->start(recorder->engine));
    recorder->started_at = recorder->now = clock_ns(CLOCK_MONOTONIC);
    recorder->next_tick = recorder->now + SECOND;
    follow_clock(recorder);
    profile_cover_time(recorder->profile, recorder_time(recorder, recorder->now));
    return NULL;
}

// Names must be read before the code that they belong to goes, which a busy machine would otherwise not allow. This
// comes after the fork, so the command keeps its own priority.
static void run_promptly(void) {
    if (getpriority(PRIO_PROCESS, 0) == 0)
        setpriority(PRIO_PROCESS, 0, PROMPT_NICENESS);
}

static struct error *start(struct recorder *recorder) {
    const struct record_options *options = recorder->options;
    TRY(signals_open(&recorder->signals));
    TRY(scope_check(recorder));
    TRY(engine_choose(options->engine, &recorder->engine_type));
    recorder->frequency = options->frequency ? options->frequency : recorder->engine_type->default_frequency;
    if (estimates_waits(recorder))
        log_message("the ptrace engine estimates offcpu, lock and io from wall samples");
    make_world(recorder);
    start_profile(recorder);
    TRY(options->command ? fork_command(recorder) : feeds_open(recorder, NULL));
    run_promptly();
    TRY(start_engine(recorder));
    if (options->command) {
        TRY(command_release(&recorder->command));
        recorder->released_at = clock_ns(CLOCK_MONOTONIC);
    }
    return NULL;
}

struct error *recorder_start(const struct record_options *options, struct recorder **started) {
    AUTO_RECORDER struct recorder *recorder = xcalloc(1, sizeof *recorder);
    recorder->options = options;
    recorder->cgroup_fd = -1;
    recorder->frames = xcalloc(WALK_MAX_FRAMES, sizeof *recorder->frames);
    recorder->oom_kills = procfs_oom_kills();
    recorder->turn = 1;
    recorder->namer.now = clock_ns(CLOCK_MONOTONIC);
    gethostname(recorder->host, sizeof recorder->host - 1);
    TRY(start(recorder));
    *started = TAKE(recorder);
    return NULL;
}

bool recorder_is_over(const struct recorder *recorder) {
    return recorder->is_over;
}

struct profile *recorder_profile(struct recorder *recorder) {
    return recorder->profile;
}

struct recorder_progress recorder_progress(const struct recorder *recorder) {
    const struct engine_type *type = recorder->engine_type;
    struct recorder_progress progress = {
        .engine = type->name,
        .frequency = recorder->frequency,
        .elapsed = (recorder->stopped_at ? recorder->stopped_at : recorder->now) - recorder->started_at,
        .samples = recorder->sample_count,
        .lost = recorder->lost_count,
        .target_cpu = recorder->target_cpu,
        .cost = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + (type->cost_ns ? (int64_t)type->cost_ns(recorder->engine) : 0),
        .was_interrupted = recorder->signals.stop_at != 0,
        .user_signals = recorder->signals.user_signals,
    };
    MAP_FOR_EACH(entry, &recorder->subjects)
        progress.processes += ((const struct subject *)entry->pointer)->exit_time == 0;
    return progress;
}

struct error *recorder_set_frequency(struct recorder *recorder, unsigned frequency) {
    TRY(recorder->engine_type->set_frequency(recorder->engine, frequency));
    recorder->frequency = frequency;
    set_frequency_metadata(recorder);
    return NULL;
}

static bool has_survivors(const struct recorder *recorder) {
    if (!recorder->released_at)
        return false;
    MAP_FOR_EACH(entry, &recorder->subjects) {
        const struct subject *subject = entry->pointer;
        if (!subject->exit_time && !target_is_gone(&subject->target))
            return true;
    }
    return false;
}

void recorder_let_go(struct recorder *recorder) {
    if (!recorder->world.mappings.store)
        return;
    if (recorder->engine && !recorder->stopped_at)
        recorder->engine_type->stop(recorder->engine);
    bool leaves_survivors = has_survivors(recorder);
    while (recorder->subjects.count)
        subjects_remove(recorder, map_next(&recorder->subjects, NULL)->pointer);
    if (recorder->engine)
        recorder->engine_type->close(TAKE(recorder->engine));
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        recorder->world.runtimes[i].has_survivors = leaves_survivors;
        if (runtimes[i]->end_recording)
            runtimes[i]->end_recording(&recorder->world.runtimes[i]);
    }
    feeds_close(recorder);
    object_store_free(TAKE(recorder->world.mappings.store));
}

void recorder_free(struct recorder *recorder) {
    if (!recorder)
        return;
    recorder_let_go(recorder);
    command_free(&recorder->command);
    launch_plan_free(&recorder->plan);
    VECTOR_FOR_EACH(pidfd, &recorder->awaited)
        close(*pidfd);
    vector_free(&recorder->awaited);
    vector_free(&recorder->limiter.types);
    map_free(&recorder->subjects);
    map_free(&recorder->active);
    map_free(&recorder->refused);
    map_free(&recorder->wait_classes);
    interner_free(&recorder->warnings);
    namer_free(&recorder->namer);
    profile_free(recorder->profile);
    close_descriptor(&recorder->cgroup_fd);
    free(recorder->frames);
    free(recorder);
}
