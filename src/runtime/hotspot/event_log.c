#include "runtime/hotspot/event_log.h"

#include "base/memory.h"
#include "base/units.h"
#include "codec/java_names.h"
#include "runtime/hotspot/nmethods.h"

#include <fcntl.h>

enum {
    READ_SIZE = 256 << 10,
    MAX_READS_A_POLL = 64,
    FIRST_VERSION_THAT_LOGS_TRAPS = 21,
    MAX_FIELDS = 4,
    COSTLY_BYTES_A_POLL = 2 << 20, // ten thousand lines in a tenth of a second: only exceptions come so fast
};

// An event being put together from a line.
struct draft {
    struct runtime_event event;
    struct runtime_field fields[MAX_FIELDS];
    struct buffer texts[MAX_FIELDS];
};

char *jvm_log_option(uint32_t version, const char *path) {
    return xasprintf("-Xlog:gc,gc+phases,class+load,exceptions,jit+compilation=debug%s"
                     ":file=\"%s\":timenanos,pid,tid,tags:filecount=0",
                     version >= FIRST_VERSION_THAT_LOGS_TRAPS ? ",deoptimization=debug" : "", path);
}

static void add_number(struct draft *draft, const char *key, int64_t number) {
    draft->fields[draft->event.field_count++] = (struct runtime_field){key, NULL, number};
}

// Adds a field, whose text the caller then writes.
static struct buffer *add_text(struct draft *draft, const char *key) {
    add_number(draft, key, 0);
    struct buffer *text = &draft->texts[draft->event.field_count - 1];
    buffer_reserve(text, 0);
    return text;
}

static void add_function(struct draft *draft, struct str class_name, struct str method) {
    struct buffer *text = add_text(draft, "function");
    java_add_class_name(text, class_name);
    buffer_add_char(text, '.');
    buffer_add_str(text, method);
}

// Removes what precedes `marker` and the marker itself, and says whether it was there.
static bool skip_past(struct str *text, const char *marker) {
    size_t at = str_find(*text, marker);
    if (at != STR_NOT_FOUND)
        *text = str_skip(*text, at + strlen(marker));
    return at != STR_NOT_FOUND;
}

// GC(3) Pause Young (Normal) (G1 Evacuation Pause) 12M->11M(256M) 15.595ms
// GC(0) Y: Pause Mark Start (Major) 0.012ms
static const char *parse_pause(struct draft *draft, struct str text) {
    struct str duration = str_take_last_word(&text);
    long double milliseconds = 0;
    if (!skip_past(&text, " Pause ") || !str_take_suffix(&duration, "ms") || !str_to_real(duration, &milliseconds) ||
        milliseconds < 0 || milliseconds > (long double)DAY / MILLISECOND)
        return NULL;
    draft->event.duration_ns = MIN((uint64_t)(milliseconds * MILLISECOND), draft->event.time_ns);
    draft->event.time_ns -= draft->event.duration_ns;
    bool has_sizes = str_contains(text, "->");
    if (has_sizes)
        str_take_last_word(&text);
    bool is_mixed = str_contains(text, "(Mixed)");
    struct str type = str_trim(str_take_until(&text, '('));
    buffer_add_str(add_text(draft, "type"), is_mixed ? STR("Mixed") : type);
    // G1 puts the kind of young pause before the cause, and failures after it.
    if (str_starts_with(text, "Normal)") || str_starts_with(text, "Concurrent ") || str_contains(text, "Mixed)"))
        skip_past(&text, ") (");
    text = str_trim(str_head(text, str_find(text, " (Evacuation Failure")));
    if (has_sizes && str_take_suffix(&text, ")"))
        buffer_add_str(add_text(draft, "cause"), text);
    return "gc";
}

// java.lang.Object source: jrt:/java.base
static const char *parse_class_load(struct draft *draft, struct str text) {
    if (!str_contains(text, " source: "))
        return NULL;
    java_add_class_name(add_text(draft, "class"), str_take_word(&text));
    return "class-load";
}

//   97 % !   3       T::main @ 10 (122 bytes)   made not entrant
static const char *parse_compilation(const struct jvm_log *log, struct draft *draft, struct str text) {
    struct str before = str_head(text, str_find(text, "::"));
    if (!skip_past(&text, "::"))
        return NULL;
    struct str class_name = str_take_last_word(&before);
    struct str method = str_take_word(&text);
    struct str last = str_take_last_word(&before);
    uint64_t level = 0;
    // Without tiers the level is left out, and all is C2's.
    if (!str_trim(before).length || !str_to_u64(last, &level))
        level = JVM_C2_LEVEL;
    if (!skip_past(&text, " bytes)"))
        return NULL;
    text = str_trim(text);
    add_function(draft, class_name, method);
    if (text.length) {
        bool is_discarded = level == JVM_C2_LEVEL && str_starts_with(text, "made not entrant");
        return is_discarded && log->version < FIRST_VERSION_THAT_LOGS_TRAPS ? "deopt" : NULL;
    }
    buffer_add(add_text(draft, "tier"), jvm_tier_name(level));
    add_number(draft, "level", (int64_t)level);
    add_number(draft, "osr", str_contains(before, "%") || str_contains(last, "%"));
    return "compile";
}

// cid=  23 osr level=4 java.lang.Integer.valueOf(I)Ljava/lang/Integer; trap_bci=10 osr_bci=3 unstable_if reinterpret
static const char *parse_trap(struct draft *draft, struct str text) {
    if (!skip_past(&text, " level="))
        return NULL;
    str_take_word(&text);
    struct str function = str_trim(str_take_until(&text, '('));
    size_t dot = str_find_last_char(function, '.');
    if (dot == STR_NOT_FOUND || !skip_past(&text, " trap_bci="))
        return NULL;
    str_take_word(&text);
    if (skip_past(&text, "osr_bci="))
        str_take_word(&text);
    add_function(draft, str_head(function, dot), str_skip(function, dot + 1));
    buffer_add_str(add_text(draft, "reason"), str_take_word(&text));
    return "deopt";
}

// Exception <a 'java/lang/Error'{0x00000000feb22b80}: its message, which may be private and is not kept>
static void note_exception(struct jvm_log *log, const struct runtime_event *event, struct str text) {
    uint64_t object = 0;
    if (!str_take_prefix(&text, "Exception <a '"))
        return;
    struct str class_name = str_take_until(&text, '\'');
    if (!str_take_prefix(&text, "{") || !str_hex_to_u64(str_take_until(&text, '}'), &object) ||
        object == log->exception.object)
        return;
    log->exception.class_name.length = 0;
    java_add_class_name(&log->exception.class_name, class_name);
    log->exception.time_ns = event->time_ns;
    log->exception.tid = event->tid;
    log->exception.object = object;
}

// thrown in interpreter method <{method} {0x00007f7fcd000570} 'main' '([Ljava/lang/String;)V' in 'T'>
static const char *parse_exception_place(struct jvm_log *log, struct draft *draft, struct str text) {
    if (!log->exception.class_name.length || !skip_past(&text, "thrown in ") || !skip_past(&text, "} '"))
        return NULL;
    buffer_add_str(add_text(draft, "class"), buffer_str(&log->exception.class_name));
    log->exception.class_name.length = 0;
    struct str method = str_take_until(&text, '\'');
    if (skip_past(&text, " in '"))
        add_function(draft, str_take_until(&text, '\''), method);
    draft->event.time_ns = log->exception.time_ns;
    draft->event.tid = log->exception.tid;
    return "exception";
}

static struct str take_decoration(struct str *line) {
    return str_take_prefix(line, "[") ? str_trim(str_take_until(line, ']')) : STR("");
}

// [1716271639652ns][21378][21384][gc,phases      ] text
static const char *parse(struct jvm_log *log, struct draft *draft, struct str line) {
    struct str time = take_decoration(&line);
    uint64_t pid = 0;
    uint64_t tid = 0;
    if (!str_take_suffix(&time, "ns") || !str_to_u64(time, &draft->event.time_ns) ||
        !str_to_u64(take_decoration(&line), &pid) || !str_to_u64(take_decoration(&line), &tid))
        return parse_exception_place(log, draft, line);
    log->pid = (pid_t)pid;
    draft->event.tid = (pid_t)tid;
    struct str tags = take_decoration(&line);
    if (str_is(tags, "gc") || str_is(tags, "gc,phases"))
        return parse_pause(draft, line);
    if (str_is(tags, "class,load"))
        return parse_class_load(draft, line);
    if (str_is(tags, "jit,compilation"))
        return parse_compilation(log, draft, line);
    if (str_is(tags, "deoptimization"))
        return parse_trap(draft, line);
    if (str_is(tags, "exceptions"))
        note_exception(log, &draft->event, str_trim(line));
    return NULL;
}

void jvm_log_parse_line(struct jvm_log *log, const struct runtime_recording *recording, struct str line) {
    struct draft draft = {0};
    draft.event.type = parse(log, &draft, line);
    draft.event.pid = log->pid;
    draft.event.fields = draft.fields;
    for (size_t i = 0; i < MAX_FIELDS; i++)
        draft.fields[i].text = draft.texts[i].data ? buffer_text(&draft.texts[i]) : NULL;
    if (draft.event.type)
        runtime_emit_event(recording, &draft.event);
    for (size_t i = 0; i < MAX_FIELDS; i++)
        buffer_free(&draft.texts[i]);
}

void jvm_log_poll(struct jvm_log *log, const struct runtime_recording *recording) {
    struct buffer *unread = &log->unread;
    uint64_t first_offset = log->offset;
    for (int reads = 0; reads < MAX_READS_A_POLL; reads++) {
        ssize_t size = pread(log->descriptor, buffer_reserve(unread, READ_SIZE), READ_SIZE, (off_t)log->offset);
        if (size <= 0)
            break;
        log->offset += (uint64_t)size;
        unread->length += (size_t)size;
        struct str rest = buffer_str(unread);
        while (str_find_char(rest, '\n') != STR_NOT_FOUND)
            jvm_log_parse_line(log, recording, str_take_until(&rest, '\n'));
        unread->length = rest.length < READ_SIZE ? rest.length : 0;
        memmove(unread->data, rest.data, unread->length);
    }
    if (log->offset - first_offset > COSTLY_BYTES_A_POLL && log->exception.object)
        runtime_warn(recording, "the JVM throws so often that logging its exceptions slows it; use --no-events");
    // Where holes cannot be punched, the log takes up room until the recording ends.
    if (log->offset != first_offset)
        (void)fallocate(log->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)log->offset);
}

void jvm_log_close(struct jvm_log *log) {
    close_descriptor(&log->descriptor);
    buffer_free(&log->unread);
    buffer_free(&log->exception.class_name);
}
