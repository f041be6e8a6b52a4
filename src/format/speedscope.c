// Reads speedscope's format, which py-spy and dotnet-trace also write. Each of a file's profiles becomes a thread.
#include "format/speedscope.h"

#include "format/frame_guess.h"
#include "format/json_profile.h"

#include <inttypes.h>
#include <math.h>

struct unit {
    const char *name;
    const char *model_unit;
    amount scale;
};

static const struct unit units[] = {
    {"none", UNIT_SAMPLES, 1},
    {"bytes", UNIT_BYTES, 1},
    {"nanoseconds", UNIT_NANOSECONDS, 1},
    {"microseconds", UNIT_NANOSECONDS, 1e3L},
    {"milliseconds", UNIT_NANOSECONDS, 1e6L},
    {"seconds", UNIT_NANOSECONDS, 1e9L},
};

struct reader {
    struct profile *profile;
    u32_vector frames;
    bool is_cut;
    size_t added;
};

// One of the file's profiles. Its members come in any order, so the long ones are read once the rest are known.
struct thread {
    const struct unit *unit;
    string_id name;
    long double start, end;
    struct str samples, weights, events;
    struct sample model;
};

static enum confidence speedscope_detect(struct str head) {
    if (json_profile_has_key(head, (const char *[]){"$schema", NULL}) && str_contains(head, "speedscope"))
        return DETECT_CERTAIN;
    return json_profile_has_key(head, (const char *[]){"shared", "profiles", NULL}) ? DETECT_LIKELY : DETECT_NO;
}

static void read_frame(struct reader *reader, struct json_reader *json) {
    struct profile *profile = reader->profile;
    struct frame frame = {0};
    struct str key;
    for (bool more = json_enter_object(json); more && json_next_key(json, &key);) {
        if (str_is(key, "name")) {
            frame.name = profile_add_string(profile, json_read_string(json));
        } else if (str_is(key, "file")) {
            frame.file = profile_add_string(profile, json_read_string(json));
        } else if (str_is(key, "line")) {
            int64_t line = json_read_integer(json);
            frame.line = line > 0 && line < INT32_MAX ? (uint32_t)line : 0;
        } else {
            json_skip(json);
        }
    }
    frame.name = frame.name ? frame.name : profile_add_text(profile, "(anonymous)");
    frame.kind = (uint8_t)frame_guess_kind(profile_string(profile, frame.file), FRAME_OTHER);
    if (!json->expected)
        vector_push(&reader->frames, profile_add_frame(profile, frame));
}

static void read_shared(struct reader *reader, struct json_reader *json) {
    struct str key;
    for (bool more = json_enter_object(json); more && json_next_key(json, &key);) {
        if (!str_is(key, "frames")) {
            json_skip(json);
            continue;
        }
        for (bool has_frames = json_enter_array(json); has_frames && json_next_item(json);)
            read_frame(reader, json);
    }
}

static struct error *fault_unless_cut(const struct reader *reader, const struct json_reader *json, const char *member) {
    return reader->is_cut && json->is_cut ? NULL : error_wrap(json_error(json), "in \"%s\"", member);
}

static struct error *no_such_frame(const struct reader *reader, int64_t index) {
    return error_new("there is no frame %" PRId64 ": the file lists %zu", index, reader->frames.count);
}

static void add_sample(struct reader *reader, const struct thread *thread, stack_id stack, long double at,
                       long double value) {
    const long double farthest = 4e18L;
    struct sample sample = thread->model;
    long double time = at * thread->unit->scale;
    sample.stack = stack;
    sample.weight = value * thread->unit->scale;
    if (strcmp(thread->unit->model_unit, UNIT_NANOSECONDS) == 0) {
        sample.weight = roundl(sample.weight);
        sample.time = fabsl(time) < farthest ? llrintl(time) : NO_TIME;
    }
    // An empty stack is time in which nothing ran.
    if (stack != ROOT_STACK) {
        profile_add_sample(reader->profile, sample);
        reader->added++;
    }
}

// Gives ROOT_STACK for a stack with a frame that was lost to a cut.
static struct error *read_stack(struct reader *reader, struct json_reader *json, stack_id *stack) {
    bool is_whole = true;
    *stack = ROOT_STACK;
    for (bool more = json_enter_array(json); more && json_next_item(json);) {
        int64_t index = json_read_integer(json);
        if (index >= 0 && (uint64_t)index < reader->frames.count)
            *stack = profile_push(reader->profile, *stack, reader->frames.items[index]);
        else if (reader->is_cut)
            is_whole = false;
        else if (!json->expected)
            return no_such_frame(reader, index);
    }
    *stack = is_whole ? *stack : ROOT_STACK;
    return NULL;
}

static struct error *read_sampled(struct reader *reader, const struct thread *thread) {
    AUTO_JSON_READER struct json_reader samples = json_reader_over(thread->samples);
    AUTO_JSON_READER struct json_reader weights = json_reader_over(thread->weights);
    bool has_weights = thread->weights.length && json_enter_array(&weights);
    long double at = thread->start;
    for (bool more = json_enter_array(&samples); more && json_next_item(&samples);) {
        stack_id stack;
        TRY(read_stack(reader, &samples, &stack));
        has_weights = has_weights && json_next_item(&weights);
        long double weight = has_weights ? json_read_number(&weights) : 0;
        if (!has_weights && !reader->is_cut && !weights.expected)
            return error_new("it has more \"samples\" than \"weights\"");
        if (!has_weights || samples.expected || !json_number_is_whole(&weights))
            break;
        if (weight < 0)
            return error_new("a sample has a negative weight");
        add_sample(reader, thread, stack, at, weight);
        at += weight;
    }
    TRY(fault_unless_cut(reader, &samples, "samples"));
    return fault_unless_cut(reader, &weights, "weights");
}

struct frame_event {
    char type;
    long double at;
    int64_t frame;
};

static struct frame_event read_event(struct json_reader *json) {
    struct frame_event event = {.frame = -1};
    struct str key;
    for (bool more = json_enter_object(json); more && json_next_key(json, &key);) {
        if (str_is(key, "type")) {
            struct str type = json_read_string(json);
            event.type = (char)(type.length == 1 ? type.data[0] : 0);
        } else if (str_is(key, "at")) {
            event.at = json_read_number(json);
        } else if (str_is(key, "frame")) {
            event.frame = json_read_integer(json);
        } else {
            json_skip(json);
        }
    }
    return event;
}

static struct error *apply_event(struct reader *reader, struct frame_event event, stack_id *stack) {
    struct profile *profile = reader->profile;
    frame_id frame = reader->frames.items[event.frame];
    if (event.type == 'O') {
        *stack = profile_push(profile, *stack, frame);
        return NULL;
    }
    if (event.type != 'C')
        return error_new("an event's type is neither \"O\" nor \"C\"");
    if (*stack == ROOT_STACK || profile->stacks.items[*stack].frame != frame)
        return error_new("its events are out of order: \"%s\" closes at %Lg but is not the innermost open frame",
                         profile_text(profile, profile->frames.items[frame].name), event.at);
    *stack = profile->stacks.items[*stack].parent;
    return NULL;
}

static struct error *read_evented(struct reader *reader, const struct thread *thread) {
    AUTO_JSON_READER struct json_reader json = json_reader_over(thread->events);
    stack_id stack = ROOT_STACK;
    long double at = -HUGE_VALL;
    for (bool more = json_enter_array(&json); more && json_next_item(&json);) {
        struct frame_event event = read_event(&json);
        if (json.expected)
            break;
        if (event.at < at)
            return error_new("its events are out of order: one at %Lg follows one at %Lg", event.at, at);
        if (event.at > at && stack != ROOT_STACK)
            add_sample(reader, thread, stack, at, event.at - at);
        at = event.at;
        if (event.frame < 0 || (uint64_t)event.frame >= reader->frames.count)
            return reader->is_cut ? NULL : no_such_frame(reader, event.frame);
        TRY(apply_event(reader, event, &stack));
    }
    if (!json.expected && stack != ROOT_STACK && thread->end > at)
        add_sample(reader, thread, stack, at, thread->end - at);
    return fault_unless_cut(reader, &json, "events");
}

static const struct unit *unit_named(struct str name) {
    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        if (str_is(name, units[i].name))
            return &units[i];
    }
    return &units[0];
}

static struct thread read_thread_members(struct reader *reader, struct json_reader *json) {
    struct thread thread = {.unit = &units[0], .samples = STR(""), .weights = STR(""), .events = STR("")};
    struct str key;
    for (bool more = json_enter_object(json); more && json_next_key(json, &key);) {
        if (str_is(key, "unit"))
            thread.unit = unit_named(json_read_string(json));
        else if (str_is(key, "name"))
            thread.name = profile_add_string(reader->profile, json_read_string(json));
        else if (str_is(key, "startValue"))
            thread.start = json_read_number(json);
        else if (str_is(key, "endValue"))
            thread.end = json_read_number(json);
        else if (str_is(key, "samples"))
            thread.samples = json_skip_even_if_cut(json);
        else if (str_is(key, "weights"))
            thread.weights = json_skip_even_if_cut(json);
        else if (str_is(key, "events"))
            thread.events = json_skip_even_if_cut(json);
        else
            json_skip(json);
    }
    return thread;
}

// The format does not say what was measured. Events bracket elapsed time.
static const char *kind_name(const struct thread *thread) {
    if (strcmp(thread->unit->model_unit, UNIT_NANOSECONDS) == 0)
        return thread->events.length ? "wall" : "cpu";
    return strcmp(thread->unit->model_unit, UNIT_BYTES) == 0 ? "alloc" : "cpu";
}

static struct error *read_thread(struct reader *reader, struct json_reader *json) {
    struct profile *profile = reader->profile;
    struct thread thread = read_thread_members(reader, json);
    if (!thread.events.length && !thread.samples.length)
        return NULL;
    thread.model = (struct sample){
        .time = NO_TIME,
        .labels = profile_with_label(profile, 0, "thread", profile_string(profile, thread.name)),
        .count = 1,
        .kind = (uint16_t)profile_add_kind(profile, str_from(kind_name(&thread)), str_from(thread.unit->model_unit)),
    };
    struct error *error = thread.events.length ? read_evented(reader, &thread) : read_sampled(reader, &thread);
    return error_wrap(error, "profile \"%s\"", profile_text(profile, thread.name));
}

static struct error *read_threads(struct reader *reader, struct str text) {
    AUTO_JSON_READER struct json_reader json = json_reader_over(text);
    for (bool more = json_enter_array(&json); more && json_next_item(&json);)
        TRY(read_thread(reader, &json));
    return fault_unless_cut(reader, &json, "profiles");
}

static struct error *speedscope_read(struct input *input, const struct read_options *options, struct profile *profile) {
    (void)options;
    struct str text;
    TRY(input_read_all(input, &text));
    AUTO_JSON_READER struct json_reader json = json_profile_open(text);
    struct reader reader = {.profile = profile};
    struct str threads = {0};
    struct str key;
    for (bool more = json_enter_object(&json); more && json_next_key(&json, &key);) {
        if (str_is(key, "shared"))
            read_shared(&reader, &json);
        else if (str_is(key, "profiles"))
            threads = json_skip_even_if_cut(&json);
        else
            json_skip(&json);
    }
    reader.is_cut = json.is_cut;
    struct error *error = threads.length && (!json.expected || json.is_cut) ? read_threads(&reader, threads) : NULL;
    vector_free(&reader.frames);
    TRY(error);
    TRY(json_profile_finish(input, &json, reader.added > 0));
    return threads.length ? NULL : error_new("this speedscope file has no \"profiles\"");
}

const struct format format_speedscope = {
    .name = "speedscope",
    .description = "speedscope's JSON, which py-spy and dotnet-trace write",
    .extension = ".speedscope.json",
    .writer_needs = KEEP_TIMES | KEEP_LABELS,
    .detect = speedscope_detect,
    .read = speedscope_read,
    .write = speedscope_write,
};
