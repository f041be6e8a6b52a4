#include "format/perf_samples.h"

#include "base/text_hash.h"
#include "format/perf_frames.h"

enum {
    MOST_TASKS = 1 << 18
};

struct perf_samples perf_samples_for(struct profile *profile, struct perf_naming naming) {
    return (struct perf_samples){profile, {{profile, naming}, scanner_best()}};
}

static kind_id add_kind(struct profile *profile, const struct perf_header *header) {
    struct str name = perf_event_base_name(header->event);
    bool is_clock = str_is(name, "cpu-clock") || str_is(name, "task-clock");
    bool is_cycles = str_is(name, "cycles") || str_is(name, "cpu-cycles") || str_is(name, "cpu_cycles");
    struct str unit = is_clock ? STR(UNIT_NANOSECONDS) : name.length ? name : STR("events");
    if (!header->has_period)
        unit = STR(UNIT_SAMPLES);
    // Of two events that could both be "cpu", the second keeps its own name.
    const char *first_cpu_event = profile_metadata(profile, "perf event");
    AUTO_FREE char *own_name = str_copy(name);
    bool is_cpu = !name.length || ((is_clock || is_cycles) && (!*first_cpu_event || str_is(name, first_cpu_event)));
    if (is_cpu)
        profile_set_metadata(profile, "perf event", own_name);
    const struct str aliases[] = {header->event, name};
    for (size_t i = 0; i < ARRAY_SIZE(aliases) && name.length; i++) {
        AUTO_FREE char *key = xasprintf("event.%.*s", STR_ARG(aliases[i]));
        profile_set_metadata(profile, key, is_cpu ? "cpu" : own_name);
    }
    return profile_add_kind(profile, is_cpu ? STR("cpu") : name, unit);
}

static kind_id kind_for(struct perf_samples *samples, const struct perf_header *header) {
    bool is_new = false;
    uint64_t *kind = map_insert(&samples->kinds, hash_text(header->event, header->has_period), &is_new);
    if (is_new)
        *kind = add_kind(samples->profile, header);
    return (kind_id)*kind;
}

// The root stack in the low half, and the labels in the high one.
static uint64_t describe_task(struct perf_samples *samples, const struct perf_header *header) {
    struct profile *profile = samples->profile;
    struct perf_task task = perf_parse_task(header);
    frame_id root = perf_root_frame(profile, samples->chains.rows.naming, task);
    labels_id labels = 0;
    if (profile->keep & KEEP_LABELS) {
        labels = profile_with_label(profile, labels, "process", task.comm);
        labels = profile_with_label(profile, labels, "thread", task.comm);
        labels = profile_with_label(profile, labels, "pid", task.pid);
        labels = profile_with_label(profile, labels, "tid", task.tid);
    }
    return (uint64_t)labels << 32 | (root ? profile_push(profile, ROOT_STACK, root) : ROOT_STACK);
}

void perf_samples_open_alike(struct perf_samples *samples, const struct perf_header *header) {
    samples->task_hash = hash_text(header->task, 0);
    const uint64_t *known = map_find(&samples->tasks, samples->task_hash);
    uint64_t task = known ? *known : describe_task(samples, header);
    if (!known)
        map_put_within(&samples->tasks, samples->task_hash, task, MOST_TASKS);
    samples->frames.count = 0;
    samples->sample.time = header->has_time ? header->time : NO_TIME;
    samples->sample.stack = (stack_id)task;
    samples->sample.labels = (labels_id)(task >> 32);
    samples->sample.weight = header->has_period ? header->period : 1;
}

void perf_samples_open(struct perf_samples *samples, const struct perf_header *header) {
    perf_samples_open_alike(samples, header);
    samples->sample.count = 1;
    samples->sample.kind = kind_for(samples, header);
}

bool perf_samples_add_row(struct perf_samples *samples, struct str line) {
    return perf_rows_add(&samples->chains.rows, line, &samples->frames);
}

void perf_samples_close(struct perf_samples *samples) {
    struct sample *sample = &samples->sample;
    sample->stack =
        profile_push_leaf_first(samples->profile, sample->stack, samples->frames.items, samples->frames.count);
    profile_add_sample_at(samples->profile, sample);
}

size_t perf_samples_close_with_chain(struct perf_samples *samples, struct str chain) {
    samples->frames.count = 0;
    size_t line_count = perf_chains_push(&samples->chains, chain, samples->task_hash, &samples->sample.stack);
    if (line_count)
        profile_add_sample_at(samples->profile, &samples->sample);
    return line_count;
}

// Whether all the thread's chains so far start at one frame that calls others.
static bool thread_has_one_root(const struct perf_samples *samples) {
    const struct profile *profile = samples->profile;
    stack_id root = ROOT_STACK;
    bool calls_others = false;
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        stack_id parent = profile->stacks.items[id].parent;
        if (parent == samples->sample.stack && root != ROOT_STACK)
            return false;
        calls_others |= root != ROOT_STACK && parent == root;
        root = parent == samples->sample.stack ? id : root;
    }
    return calls_others;
}

// Where a thread starts, or where perf's own walk gave up.
static bool is_natural_root(const struct profile *profile, const struct frame *frame) {
    struct str name = profile_string(profile, frame->name);
    return frame->role == ROLE_UNNAMED || str_ends_with(name, "main") || str_contains(name, "start") ||
           str_contains(name, "clone") || str_contains(name, "thread");
}

bool perf_samples_lacks_root(const struct perf_samples *samples) {
    const struct profile *profile = samples->profile;
    const struct frame *outermost = &profile->frames.items[vector_last(&samples->frames)];
    bool has_been_called = false;
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        stack_id parent = profile->stacks.items[id].parent;
        if (profile_leaf(profile, id)->name != outermost->name || profile_leaf(profile, id)->role == ROLE_ROOT)
            continue;
        if (parent == ROOT_STACK || profile_leaf(profile, parent)->role == ROLE_ROOT)
            return false;
        has_been_called = true;
    }
    return has_been_called || (!is_natural_root(profile, outermost) && thread_has_one_root(samples));
}

void perf_samples_free(struct perf_samples *samples) {
    vector_free(&samples->frames);
    map_free(&samples->tasks);
    map_free(&samples->kinds);
    perf_chains_free(&samples->chains);
}
