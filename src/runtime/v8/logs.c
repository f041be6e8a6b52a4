#include "runtime/v8/logs.h"

#include "codec/file_url.h"
#include "codec/json_reader.h"
#include "codec/v8_log_fields.h"

enum {
    MOST_STRINGS = 1 << 20,
    MOST_SCRIPTS = 1 << 16,
    DEEPEST_ALLOCATION = 1024,
    MOST_SAMPLES_OF_A_STACK = 1 << 12,
};

#define LONGEST_US (UINT64_MAX / 4000)

struct collection {
    uint64_t start_us;
    uint32_t cause;
};

static void forget_scripts(struct v8_log *log) {
    MAP_FOR_EACH(entry, &log->scripts) {
        struct v8_logged_script *script = entry->pointer;
        vector_free(&script->functions);
        free(script);
    }
    map_free(&log->scripts);
    map_free(&log->script_of_file);
}

void v8_log_free(struct v8_log *log) {
    forget_scripts(log);
    MAP_FOR_EACH(entry, &log->collections)
        free(entry->pointer);
    map_free(&log->collections);
    vector_free(&log->stack);
    interner_free(&log->strings);
    buffer_free(&log->text);
    buffer_free(&log->path);
}

static uint32_t add_name(struct v8_log *log, struct str field) {
    return interner_add(&log->strings, v8_log_unescape(field, &log->text), NULL);
}

static uint32_t add_file(struct v8_log *log, struct str field) {
    return interner_add(&log->strings, file_url_to_path(v8_log_unescape(field, &log->text), &log->path), NULL);
}

static const char *text_of(const struct v8_log *log, uint32_t id) {
    return interner_get(&log->strings, id).data;
}

static const char *file_of(const struct v8_log *log, uint32_t id) {
    return *text_of(log, id) ? text_of(log, id) : NULL;
}

// ID,NAME,...
static void read_script(struct v8_log *log, struct str line) {
    uint64_t id;
    if (!v8_log_take_number(&line, &id) || map_find(&log->scripts, id))
        return;
    if (log->scripts.count >= MOST_SCRIPTS || log->strings.entries.count >= MOST_STRINGS) {
        forget_scripts(log);
        interner_free(&log->strings);
        log->strings = (struct interner){0};
    }
    struct v8_logged_script *script = xcalloc(1, sizeof(*script));
    script->file = add_file(log, str_take_until(&line, ','));
    map_put_pointer(&log->scripts, id, script);
    map_put_pointer(&log->script_of_file, script->file, script);
}

static struct v8_event event_at(const struct v8_log *log, uint64_t microseconds) {
    return (struct v8_event){log->recording, log->pid, log->pid, log->epoch_ns + 1000 * MIN(microseconds, LONGEST_US),
                             0};
}

// WHAT,SCRIPT,START,END,MILLISECONDS,TIME,NAME
static void read_function(struct v8_log *log, struct str line) {
    struct str what = str_take_until(&line, ',');
    const char *tier = str_starts_with(what, "turbofan") ? "turbofan"
                       : str_starts_with(what, "maglev") ? "maglev"
                                                         : NULL;
    uint64_t id;
    uint64_t start;
    uint64_t end;
    long double milliseconds;
    uint64_t time;
    if ((!tier && !str_starts_with(what, "interpreter")) || !v8_log_take_number(&line, &id) ||
        !v8_log_take_number(&line, &start) || !v8_log_take_number(&line, &end) ||
        !str_to_real(str_take_until(&line, ','), &milliseconds) || !v8_log_take_number(&line, &time))
        return;
    uint32_t name = add_name(log, line);
    struct v8_logged_script *script = map_get_pointer(&log->scripts, id);
    if (script)
        vector_push(&script->functions, (struct v8_logged_function){(uint32_t)start, (uint32_t)end, name});
    if (!tier)
        return;
    struct v8_event event = event_at(log, time);
    if (milliseconds > 0 && milliseconds * 1e6L < event.time_ns)
        event.duration_ns = (uint64_t)(milliseconds * 1e6L);
    event.time_ns -= event.duration_ns;
    v8_emit_compile(event, (struct v8_place){text_of(log, name), script ? file_of(log, script->file) : NULL, 0}, tier);
}

// Code that came from a snapshot or a cache was never logged, so an outer function may be all that is found.
static const char *innermost_function(const struct v8_log *log, uint32_t file, uint64_t offset) {
    const struct v8_logged_script *script = map_get_pointer(&log->script_of_file, file);
    const struct v8_logged_function *found = NULL;
    if (!script)
        return NULL;
    VECTOR_FOR_EACH(function, &script->functions) {
        if (function->start <= offset && offset < function->end &&
            (!found || function->end - function->start <= found->end - found->start))
            found = function;
    }
    return found ? text_of(log, found->name) : NULL;
}

// TIME,SIZE,ADDRESS,INLINING,OFFSET,KIND,<FILE:LINE:COLUMN> inlined at <...>,REASON
static void read_deopt(struct v8_log *log, struct str line) {
    uint64_t time;
    uint64_t offset = UINT64_MAX;
    if (!v8_log_take_number(&line, &time))
        return;
    for (int skipped = 0; skipped < 3; skipped++)
        str_take_until(&line, ',');
    v8_log_take_number(&line, &offset);
    bool is_eager = str_is(str_take_until(&line, ','), "deopt-eager");
    struct str where = str_take_until(&line, ',');
    where = str_head(where, str_find(where, " inlined at <"));
    str_take_prefix(&where, "<");
    str_take_suffix(&where, ">");
    struct v8_place place = {.line = v8_log_take_line_number(&where)};
    uint32_t file = add_file(log, place.line ? where : STR(""));
    place.file = file_of(log, file);
    place.function = innermost_function(log, file, offset);
    v8_emit_deopt(event_at(log, time), place, NULL, is_eager ? "eager" : "lazy", text_of(log, add_name(log, line)));
}

void v8_log_read_code_line(struct v8_log *log, struct str line) {
    if (str_take_prefix(&line, "function,"))
        read_function(log, line);
    else if (str_take_prefix(&line, "script-details,"))
        read_script(log, line);
    else if (str_take_prefix(&line, "code-deopt,"))
        read_deopt(log, line);
}

uint64_t v8_log_line_time_ns(struct str line) {
    size_t skipped = str_starts_with(line, "function,") ? 6 : str_starts_with(line, "code-deopt,") ? 1 : 0;
    uint64_t time;
    for (size_t i = 0; i < skipped; i++)
        str_take_until(&line, ',');
    return skipped && v8_log_take_number(&line, &time) ? 1000 * MIN(time, LONGEST_US) : 0;
}

struct trace_event {
    const char *collector;
    bool is_start;
    int64_t tid, time_us;
    uint32_t cause;
};

static void read_trace_member(struct v8_log *log, struct json_reader *json, struct str key, struct trace_event *event) {
    if (str_is(key, "name")) {
        struct str name = json_read_string(json);
        event->collector = str_is(name, "MinorGC") ? "Scavenge" : str_is(name, "MajorGC") ? "Mark-Compact" : NULL;
    } else if (str_is(key, "ph")) {
        event->is_start = str_is(json_read_string(json), "B");
    } else if (str_is(key, "tid")) {
        event->tid = json_read_integer(json);
    } else if (str_is(key, "ts")) {
        event->time_us = json_read_integer(json);
    } else if (str_is(key, "args")) {
        for (bool more = json_enter_object(json); more && json_next_key(json, &key);) {
            if (str_is(key, "type"))
                event->cause = interner_add(&log->strings, json_read_string(json), NULL);
            else
                json_skip(json);
        }
    } else {
        json_skip(json);
    }
}

void v8_log_read_trace_event(struct v8_log *log, struct str text) {
    if (!str_contains(text, "orGC\""))
        return;
    AUTO_JSON_READER struct json_reader json = json_reader_over(text);
    struct trace_event event = {.cause = interner_add(&log->strings, STR("unknown"), NULL)};
    struct str key;
    for (bool more = json_enter_object(&json); more && json_next_key(&json, &key);)
        read_trace_member(log, &json, key, &event);
    if (json.expected || !event.collector || (uint64_t)event.time_us > LONGEST_US)
        return;
    AUTO_FREE struct collection *started = map_get_pointer(&log->collections, (uint64_t)event.tid);
    map_remove(&log->collections, (uint64_t)event.tid);
    if (event.is_start) {
        struct collection *collection = xmalloc(sizeof(*collection));
        *collection = (struct collection){(uint64_t)event.time_us, event.cause};
        map_put_pointer(&log->collections, (uint64_t)event.tid, collection);
    } else if (started && started->start_us <= (uint64_t)event.time_us) {
        struct v8_event pause = {log->recording, log->pid, (pid_t)event.tid, 1000 * started->start_us,
                                 1000 * ((uint64_t)event.time_us - started->start_us)};
        v8_emit_gc(pause, event.collector, text_of(log, started->cause));
    }
}

static void emit_allocations(struct v8_log *log, uint64_t bytes, uint64_t samples) {
    struct named_frame frames[DEEPEST_ALLOCATION];
    for (size_t i = 0; i < log->stack.count; i++)
        frames[i] = log->stack.items[log->stack.count - 1 - i];
    struct runtime_sample sample = {.kind = kinds_have(log->recording->kinds, KIND_ALLOC) ? KIND_ALLOC : KIND_HEAP,
                                    .time_ns = log->batch_time_ns,
                                    .pid = log->pid,
                                    .tid = log->tid,
                                    .named = frames,
                                    .named_count = log->stack.count};
    for (samples = MAX(1U, MIN(samples, MOST_SAMPLES_OF_A_STACK)); bytes; samples--) {
        sample.weight = bytes / samples;
        bytes -= sample.weight;
        runtime_emit_sample(log->recording, &sample);
    }
}

// DEPTH,BYTES,SAMPLES,LINE,NAME,FILE, with each function before those that it calls.
static void read_allocator(struct v8_log *log, struct str line) {
    uint64_t numbers[4];
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
        if (!v8_log_take_number(&line, &numbers[i]))
            return;
    }
    if (numbers[0] > log->stack.count || numbers[0] >= DEEPEST_ALLOCATION)
        return;
    const char *name = text_of(log, add_name(log, str_take_until(&line, ',')));
    log->stack.count = numbers[0];
    vector_push(&log->stack, (struct named_frame){.function = *name ? name : "(anonymous)",
                                                  .file = file_of(log, add_file(log, line)),
                                                  .line = (uint32_t)numbers[3],
                                                  .kind = FRAME_JS});
    emit_allocations(log, numbers[1], numbers[2]);
}

void v8_log_read_allocation_line(struct v8_log *log, struct str line) {
    uint64_t tid;
    if (str_take_prefix(&line, "function,")) {
        read_allocator(log, line);
    } else if (str_take_prefix(&line, "batch,") && v8_log_take_number(&line, &tid)) {
        log->tid = (pid_t)tid;
        log->stack.count = 0;
        v8_log_take_number(&line, &log->batch_time_ns);
        interner_free(&log->strings);
        log->strings = (struct interner){0};
    }
}
