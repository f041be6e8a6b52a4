// The CPU profiles inside a Chrome trace (the Trace Event Format): a `Profile` event and its `ProfileChunk`s for each
// thread, or in old traces one `CpuProfile` event.
#include "base/hash.h"
#include "format/v8_tree.h"

enum event_type {
    EVENT_OTHER,
    EVENT_PROFILE,
    EVENT_CHUNK,
    EVENT_THREAD_NAME,
    EVENT_PROCESS_NAME,
};

struct trace_event {
    enum event_type type;
    int64_t pid, tid;
    uint64_t id; // a hash
    long double time;
    struct str arguments;
};

struct trace {
    struct profile *profile;
    VECTOR(struct trace_event) pieces;
    struct map thread_names, process_names;
    size_t added, orphans;
};

static enum confidence chrome_trace_detect(struct str head) {
    if (json_profile_has_key(head, (const char *[]){"traceEvents", NULL}))
        return DETECT_CERTAIN;
    AUTO_JSON_READER struct json_reader json = json_profile_open(head);
    if (json_peek(&json) == JSON_ARRAY)
        return str_contains(head, "\"ph\"") && str_contains(head, "\"pid\"") ? DETECT_CERTAIN : DETECT_NO;
    // DevTools puts its metadata first, with screenshots and source maps.
    return json_profile_has_key(head, (const char *[]){"metadata", NULL}) ? DETECT_LIKELY : DETECT_NO;
}

static enum event_type event_type_named(struct str name) {
    if (str_is(name, "Profile") || str_is(name, "CpuProfile"))
        return EVENT_PROFILE;
    if (str_is(name, "ProfileChunk"))
        return EVENT_CHUNK;
    if (str_is(name, "thread_name"))
        return EVENT_THREAD_NAME;
    return str_is(name, "process_name") ? EVENT_PROCESS_NAME : EVENT_OTHER;
}

// Some producers write ids as text.
static int64_t read_id(struct json_reader *json) {
    int64_t id = 0;
    if (json_peek(json) != JSON_STRING)
        return json_read_integer(json);
    return str_to_i64(json_read_string(json), &id) ? id : 0;
}

static struct trace_event read_event(struct json_reader *json) {
    struct trace_event event = {.arguments = STR("")};
    struct str key;
    for (bool more = json_enter_object(json); more && json_next_key(json, &key);) {
        if (str_is(key, "name")) {
            event.type = event_type_named(json_read_string(json));
        } else if (str_is(key, "pid")) {
            event.pid = read_id(json);
        } else if (str_is(key, "tid")) {
            event.tid = read_id(json);
        } else if (str_is(key, "ts") && json_peek(json) == JSON_NUMBER) {
            event.time = json_read_number(json);
        } else if (str_is(key, "args")) {
            event.arguments = json_skip(json);
        } else if (str_is(key, "id") || str_is(key, "id2")) {
            struct str id = json_skip(json);
            event.id = hash_bytes(id.data, id.length);
        } else {
            json_skip(json);
        }
    }
    return event;
}

// Leaves the reader at the value of `wanted`, in the object that it is about to read.
static bool enter_member(struct json_reader *json, const char *wanted) {
    struct str key;
    for (bool more = json_enter_object(json); more && json_next_key(json, &key);) {
        if (str_is(key, wanted))
            return true;
        json_skip(json);
    }
    return false;
}

static uint64_t thread_key(const struct trace_event *event) {
    return hash_combine((uint64_t)event->pid, (uint64_t)event->tid);
}

static void note_name(struct trace *trace, const struct trace_event *event) {
    AUTO_JSON_READER struct json_reader json = json_reader_over(event->arguments);
    if (!enter_member(&json, "name"))
        return;
    string_id name = profile_add_string(trace->profile, json_read_string(&json));
    if (event->type == EVENT_THREAD_NAME)
        map_put(&trace->thread_names, thread_key(event), name);
    else
        map_put(&trace->process_names, (uint64_t)event->pid, name);
}

// The format lets a bare array of events end without its bracket.
static bool ends_here(const struct json_reader *json) {
    const ptrdiff_t longest_tail = 64;
    struct str rest = json->end - json->at <= longest_tail ? str_trim(str_between(json->at, json->end)) : STR("{");
    return !rest.length || str_is(rest, ",");
}

static void read_events(struct trace *trace, struct json_reader *json, bool is_bare) {
    for (bool more = json_enter_array(json); more && !(is_bare && ends_here(json)) && json_next_item(json);) {
        struct trace_event event = read_event(json);
        if (json->expected)
            break;
        if (event.type == EVENT_PROFILE || event.type == EVENT_CHUNK)
            vector_push(&trace->pieces, event);
        else if (event.type != EVENT_OTHER)
            note_name(trace, &event);
    }
}

// Chunks come from the profiler's own thread, so only the process and the id tie them to their profile.
static bool is_same_profile(const struct trace_event *a, const struct trace_event *b) {
    return a->pid == b->pid && a->id == b->id;
}

static int compare_pieces(const void *left, const void *right) {
    const struct trace_event *a = left;
    const struct trace_event *b = right;
    if (!is_same_profile(a, b))
        return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->id, b->id);
    if (a->type != b->type)
        return COMPARE(a->type, b->type);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->arguments.data, b->arguments.data);
}

static struct error *read_piece(struct v8_tree *tree, const struct trace_event *piece) {
    AUTO_JSON_READER struct json_reader json = json_reader_over(piece->arguments);
    struct str key;
    for (bool more = piece->arguments.length && enter_member(&json, "data") && json_enter_object(&json);
         more && json_next_key(&json, &key);) {
        if (!str_is(key, "cpuProfile")) {
            v8_tree_read_member(tree, &json, key);
            continue;
        }
        for (bool has_keys = json_enter_object(&json); has_keys && json_next_key(&json, &key);)
            v8_tree_read_member(tree, &json, key);
    }
    return error_wrap(json_error(&json), "in the \"args\" of a profile event");
}

static labels_id labels_of(struct trace *trace, const struct trace_event *event) {
    struct profile *profile = trace->profile;
    string_id thread = (string_id)map_get(&trace->thread_names, thread_key(event));
    string_id process = (string_id)map_get(&trace->process_names, (uint64_t)event->pid);
    labels_id labels = profile_with_number_label(profile, 0, "pid", event->pid);
    labels = profile_with_number_label(profile, labels, "tid", event->tid);
    labels = profile_with_label(profile, labels, "thread", profile_string(profile, thread));
    return profile_with_label(profile, labels, "process", profile_string(profile, process));
}

// Reads the profile whose first piece is at `*next`, and moves past it.
static struct error *read_profile(struct trace *trace, size_t *next) {
    CLEANUP(v8_tree_free) struct v8_tree tree = {.profile = trace->profile};
    const struct trace_event *pieces = trace->pieces.items;
    const struct trace_event *first = &pieces[*next];
    tree.start = first->time;
    do {
        TRY(read_piece(&tree, &pieces[(*next)++]));
    } while (*next < trace->pieces.count && pieces[*next].type == EVENT_CHUNK &&
             is_same_profile(first, &pieces[*next]));
    v8_tree_resolve(&tree, true);
    trace->added += v8_tree_add_cpu_samples(&tree, labels_of(trace, first), &trace->orphans);
    return NULL;
}

static void trace_free(struct trace *trace) {
    vector_free(&trace->pieces);
    map_free(&trace->thread_names);
    map_free(&trace->process_names);
}

static struct error *chrome_trace_read(struct input *input, const struct read_options *options,
                                       struct profile *profile) {
    (void)options;
    struct str text;
    TRY(input_read_all(input, &text));
    AUTO_JSON_READER struct json_reader json = json_profile_open(text);
    CLEANUP(trace_free) struct trace trace = {.profile = profile};
    bool is_bare = json_peek(&json) == JSON_ARRAY;
    if (is_bare || enter_member(&json, "traceEvents"))
        read_events(&trace, &json, is_bare);
    vector_sort(&trace.pieces, compare_pieces);
    for (size_t next = 0; next < trace.pieces.count;)
        TRY(read_profile(&trace, &next));
    TRY(json_profile_finish(input, &json, trace.added > 0));
    if (!trace.added)
        return error_new("this trace holds no CPU profile; record it with JavaScript samples turned on "
                         "(the category disabled-by-default-v8.cpu_profiler)");
    if (trace.orphans && !json.is_cut)
        input_warn(input, "skipped %zu samples whose nodes are not in the trace", trace.orphans);
    return NULL;
}

const struct format format_chrome_trace = {
    .name = "chrome-trace",
    .description = "the CPU profiles inside a Chrome trace",
    .detect = chrome_trace_detect,
    .read = chrome_trace_read,
};
