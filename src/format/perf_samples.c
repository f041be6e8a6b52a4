#include "format/perf_samples.h"

#include "base/hash.h"
#include "format/perf_frames.h"

// A chain of a row or two is as quick to look up row by row. perf prints a tab and 16 columns of address.
enum {
    MOST_REMEMBERED = 1 << 18,
    SHORT_CHAIN_BYTES = 160,
    ADDRESS_COLUMNS = 17
};

static void remember(struct map *map, uint64_t key, uint64_t value, size_t most) {
    if (map->count >= MIN(most, MOST_REMEMBERED))
        map_clear(map);
    map_put(map, key, value);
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
    if (samples->knows_event && samples->event_has_period == header->has_period &&
        str_equal(buffer_str(&samples->event), header->event))
        return samples->event_kind;
    samples->event.length = 0;
    buffer_add_str(&samples->event, header->event);
    samples->knows_event = true;
    samples->event_has_period = header->has_period;
    bool is_new = false;
    uint64_t *kind = map_insert(
        &samples->tasks, hash_bytes_seeded(header->event.data, header->event.length, 2 + header->has_period), &is_new);
    if (is_new)
        *kind = add_kind(samples->profile, header);
    return samples->event_kind = (kind_id)*kind;
}

// The root stack in the low half, and the labels in the high one.
static uint64_t describe_task(struct perf_samples *samples, const struct perf_header *header) {
    struct profile *profile = samples->profile;
    struct perf_task task = perf_parse_task(header);
    frame_id root = perf_root_frame(profile, samples->naming, task);
    labels_id labels = 0;
    if (profile->keep & KEEP_LABELS) {
        labels = profile_with_label(profile, labels, "process", task.comm);
        labels = profile_with_label(profile, labels, "thread", task.comm);
        labels = profile_with_label(profile, labels, "pid", task.pid);
        labels = profile_with_label(profile, labels, "tid", task.tid);
    }
    return (uint64_t)labels << 32 | (root ? profile_push(profile, ROOT_STACK, root) : ROOT_STACK);
}

void perf_samples_open(struct perf_samples *samples, const struct perf_header *header) {
    uint64_t key = hash_bytes_seeded(header->task.data, header->task.length, 0);
    const uint64_t *known = map_find(&samples->tasks, key);
    uint64_t task = known ? *known : describe_task(samples, header);
    if (!known)
        remember(&samples->tasks, key, task, SIZE_MAX);
    samples->frames.count = 0;
    samples->sample = (struct sample){
        .time = header->has_time ? header->time : NO_TIME,
        .stack = (stack_id)task,
        .labels = (labels_id)(task >> 32),
        .weight = header->has_period ? header->period : 1,
        .count = 1,
        .kind = kind_for(samples, header),
    };
}

// Addresses vary without end, most of all in broken chains, and a row with a module is named without its address.
static uint64_t key_of_row(const struct perf_samples *samples, struct str line) {
    bool has_usual_layout = line.length > ADDRESS_COLUMNS + 3 && line.data[0] == '\t' &&
                            line.data[ADDRESS_COLUMNS] == ' ' && line.data[line.length - 1] == ')';
    if (!has_usual_layout)
        return hash_bytes(line.data, line.length);
    // In a row that is aligned otherwise, these columns hold the start of the symbol too.
    uint8_t word_ends = 0;
    for (size_t i = 1; i < ADDRESS_COLUMNS; i++)
        word_ends += (line.data[i] != ' ') & (line.data[i + 1] == ' ');
    bool has_module = word_ends == 1 && (line.data[line.length - 2] == ']' || memrchr(line.data, '/', line.length));
    line = has_module && !samples->naming.addresses ? str_skip(line, ADDRESS_COLUMNS) : line;
    return hash_bytes(line.data, line.length);
}

bool perf_samples_add_row(struct perf_samples *samples, struct str line) {
    uint64_t key = key_of_row(samples, line);
    const uint64_t *known = map_find(&samples->rows, key);
    if (known) {
        vector_push(&samples->frames, (frame_id)*known);
        return true;
    }
    struct perf_row row;
    if (!perf_parse_row(line, &row))
        return false;
    size_t count = samples->frames.count;
    perf_add_frames(samples->profile, samples->naming, row, &samples->frames);
    if (samples->frames.count == count + 1)
        remember(&samples->rows, key, vector_last(&samples->frames), SIZE_MAX);
    return true;
}

void perf_samples_close(struct perf_samples *samples) {
    struct sample *sample = &samples->sample;
    sample->stack =
        profile_push_leaf_first(samples->profile, sample->stack, samples->frames.items, samples->frames.count);
    profile_add_sample(samples->profile, *sample);
}

size_t perf_samples_close_with_chain(struct perf_samples *samples, struct str chain) {
    bool is_long = chain.length > SHORT_CHAIN_BYTES;
    uint64_t key =
        is_long ? hash_combine(samples->scanner->hash(chain.data, chain.length, 0), samples->sample.stack) : 0;
    uint64_t known = is_long ? map_get(&samples->chains, key) : 0;
    samples->frames.count = 0;
    if (known) {
        samples->sample.stack = (stack_id)known;
        profile_add_sample(samples->profile, samples->sample);
        return known >> 32;
    }
    uint64_t lines = 0;
    for (; chain.length; lines++) {
        if (!perf_samples_add_row(samples, str_take_until(&chain, '\n'))) {
            samples->frames.count = 0;
            return 0;
        }
    }
    perf_samples_close(samples);
    // Many chains can differ only in their addresses, so what is remembered follows the number of distinct stacks.
    if (is_long)
        remember(&samples->chains, key, lines << 32 | samples->sample.stack,
                 4096 + samples->profile->samples.count * 3 / 2);
    return lines;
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
    map_free(&samples->rows);
    map_free(&samples->chains);
    buffer_free(&samples->event);
}
