// Thread dumps from jstack, `jcmd Thread.print` and SIGQUIT, one or many, alone or among a program's other output.
// Each thread that has a Java stack in a dump is one `wall` sample.
#include "base/limits.h"
#include "codec/java_names.h"
#include "format/format.h"

struct reader {
    struct input *input;
    struct profile *profile;
    int64_t time; // of the dump at hand
    bool in_thread;
    bool in_deadlock_report; // it repeats stacks that the dump has given
    bool may_be_whole;       // a blank line has followed the last frame
    const char *state;
    labels_id labels;
    u32_vector frames;
    struct buffer name;
};

// `"main" #1 prio=5 tid=0x7f.. nid=0x40e3 runnable`, `"main" Id=1 RUNNABLE` as ThreadMXBean prints it, or
// `#23 "worker" virtual` from `jcmd Thread.dump_to_file`.
static bool is_thread_header(struct str line) {
    if (line.length > 1 && line.data[0] == '#' && is_digit(line.data[1]))
        str_take_word(&line);
    line = str_trim(line);
    return str_take_prefix(&line, "\"") && str_find_char(line, '"') != STR_NOT_FOUND;
}

static enum confidence detect(struct str head) {
    bool has_frames = str_contains(head, "\tat ") || str_contains(head, " at ");
    if (str_contains(head, "Full thread dump ") && str_contains(head, "\""))
        return str_contains(head, " nid=") ? DETECT_CERTAIN : DETECT_LIKELY;
    if (has_frames && (str_contains(head, " nid=") || str_contains(head, "java.lang.Thread.State: ")))
        return DETECT_LIKELY;
    return str_contains(head, "#1 \"main\"") || str_contains(head, "#3 \"main\"") ? DETECT_LIKELY : DETECT_NO;
}

static void end_thread(struct reader *reader) {
    struct profile *profile = reader->profile;
    if (reader->frames.count > 0) {
        profile_add_sample(
            profile,
            (struct sample){
                .time = reader->time,
                .stack = profile_push_leaf_first(profile, ROOT_STACK, reader->frames.items, reader->frames.count),
                .labels = profile_with_label(profile, reader->labels, "state", str_from(reader->state)),
                .weight = 1,
                .count = 1,
                .kind = (uint16_t)profile_add_kind(profile, STR("wall"), STR(UNIT_SAMPLES)),
            });
    }
    reader->frames.count = 0;
    reader->in_thread = false;
}

static void note_state(struct reader *reader, struct str text) {
    if (str_contains(text, "BLOCKED"))
        reader->state = "blocked";
    else if (str_contains(text, "WAITING"))
        reader->state = "idle";
    else if (str_contains(text, "RUNNABLE"))
        reader->state = "running";
}

static void start_thread(struct reader *reader, struct str line) {
    str_take_until(&line, '"');
    size_t quote = str_find_last_char(line, '"');
    struct str details = str_skip(line, quote);
    reader->labels = profile_with_label(reader->profile, 0, "thread", str_head(line, quote));
    reader->state = NULL;
    reader->in_thread = true;
    note_state(reader, details);
    // It is hexadecimal before JDK 19.
    details = str_skip(details, str_find(details, " nid="));
    struct str number = str_skip(str_take_word(&details), strlen("nid="));
    uint64_t tid = 0;
    if (str_starts_with(number, "0x") ? str_hex_to_u64(number, &tid) : str_to_u64(number, &tid))
        reader->labels = profile_with_number_label(reader->profile, reader->labels, "tid", (int64_t)tid);
}

// A loader and a module may precede the class, as in `app//a.B.c` and `java.base@17/a.B.c`. A hidden class has a
// slash of its own, before a number.
static struct str without_module(struct str function) {
    for (size_t slash; (slash = str_find_char(function, '/')) != STR_NOT_FOUND;) {
        if (slash + 1 < function.length && is_digit(function.data[slash + 1]))
            break;
        function = str_skip(function, slash + 1);
    }
    return function;
}

// java.util.Arrays.sort(java.base@17.0.15/Arrays.java:1107)
static bool add_frame(struct reader *reader, struct str text) {
    struct profile *profile = reader->profile;
    size_t parenthesis = str_find_last_char(text, '(');
    struct str function = without_module(str_trim(str_head(text, parenthesis)));
    struct str place = str_skip(text, parenthesis);
    size_t dot = str_find_last_char(function, '.');
    if (dot == STR_NOT_FOUND || !str_take_prefix(&place, "(") || !str_take_suffix(&place, ")") ||
        reader->frames.count >= LIMIT_STACK_DEPTH)
        return false;
    reader->name.length = 0;
    java_add_class_name(&reader->name, str_head(function, dot));
    buffer_add_str(&reader->name, str_skip(function, dot));
    struct str name = buffer_str(&reader->name);
    struct frame frame = {.name = profile_add_string(profile, name), .kind = FRAME_JAVA};
    frame.module = profile_add_string(profile, java_package_of(name));
    place = str_basename(place);
    struct str file = str_take_until(&place, ':');
    uint64_t line = 0;
    if (str_contains(file, "."))
        frame.file = profile_add_string(profile, file);
    if (str_to_u64(place, &line))
        frame.line = (uint32_t)line;
    if (java_method_takes_lock(name))
        reader->state = "blocked";
    vector_push(&reader->frames, profile_add_frame(profile, frame));
    return true;
}

static void read_stack_line(struct reader *reader, struct str line, bool is_indented) {
    if (str_take_prefix(&line, "at ")) {
        if (!add_frame(reader, line))
            input_reject_line(reader->input);
    } else if (str_take_prefix(&line, "java.lang.Thread.State:")) {
        note_state(reader, line);
    } else if (is_indented && !str_starts_with(line, "- ")) {
        add_frame(reader, line); // Thread.dump_to_file writes no "at" before JDK 25
    }
}

// Whether the line is no part of the thread's stack, and closes it.
static bool ends_stack(const struct reader *reader, struct str line, bool is_indented) {
    if (str_starts_with(line, "JNI global ref") || str_starts_with(line, "Locked ownable synchronizers"))
        return true;
    // The program's own output may follow, whose exceptions look like frames.
    return reader->may_be_whole && !is_indented && !str_starts_with(line, "at ");
}

static void read_line(struct reader *reader, struct str whole) {
    struct str line = str_trim(whole);
    if (!line.length) {
        reader->may_be_whole = reader->frames.count > 0;
        return;
    }
    bool is_indented = line.data != whole.data;
    bool is_deadlock_report = str_starts_with(line, "Found one Java-level deadlock");
    int64_t time = 0;
    if (is_thread_header(line)) {
        end_thread(reader);
        if (!reader->in_deadlock_report && !str_ends_with(line, "\":"))
            start_thread(reader, line);
    } else if (is_deadlock_report || str_starts_with(line, "Full thread dump")) {
        end_thread(reader);
        reader->in_deadlock_report = is_deadlock_report;
    } else if (line.length >= strlen("2000-01-01 00:00:00") && parse_timestamp(line, &time)) {
        end_thread(reader);
        reader->time = time;
        reader->profile->has_wall_clock = true;
    } else if (ends_stack(reader, line, is_indented)) {
        end_thread(reader);
    } else if (reader->in_thread) {
        read_stack_line(reader, line, is_indented);
    }
    reader->may_be_whole = false;
}

// A stack is listed from its leaf, so one that stops where the file does may have lost its root.
static bool is_last_stack_whole(const struct reader *reader) {
    if (reader->frames.count == 0 || reader->may_be_whole)
        return true;
    struct str root = profile_string(reader->profile, reader->profile->frames.items[vector_last(&reader->frames)].name);
    return str_ends_with(root, "Thread.run") || str_ends_with(root, ".main");
}

static struct error *read_jstack(struct input *input, const struct read_options *options, struct profile *profile) {
    (void)options;
    struct reader reader = {.input = input, .profile = profile, .time = NO_TIME};
    for (struct str line; input_next_line(input, &line);) {
        if (!input->line_is_unended || str_trim(line).length)
            read_line(&reader, line);
    }
    if (is_last_stack_whole(&reader))
        end_thread(&reader);
    else
        input_warn(input, "it ends inside a thread's stack, which is left out");
    vector_free(&reader.frames);
    buffer_free(&reader.name);
    return NULL;
}

const struct format format_jstack = {
    .name = "jstack",
    .description = "Java thread dumps",
    .detect = detect,
    .read = read_jstack,
};
