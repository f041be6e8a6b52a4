// The log of `node --prof`: where V8 put each piece of code, and ticks that give stacks as addresses. They are counted
// as `node --prof-process` counts them. Native code is named by its library, since the log holds no symbols.
#include "codec/file_url.h"
#include "codec/v8_log_fields.h"
#include "format/format.h"

#include <search.h>

enum {
    STATE_GC = 1,
    DEFAULT_INTERVAL_US = 1000,
    LONGEST_INTERVAL_US = 60000000,
};

#define HIDDEN UINT32_MAX

struct code {
    uint64_t start, end;
    frame_id frame; // or HIDDEN
};

struct log {
    struct profile *profile;
    void *code, *libraries; // tsearch() trees of ranges that do not overlap
    struct sample model;
    frame_id collector, unknown;
    u32_vector frames;
    struct buffer text, path;
    size_t ticks;
};

static enum confidence v8_log_detect(struct str head) {
    if (str_starts_with(head, "v8-version,") || str_contains(head, "\nv8-version,") ||
        str_contains(head, "\rv8-version,"))
        return DETECT_CERTAIN;
    return str_contains(head, "\ncode-creation,") || str_contains(head, "\nshared-library,") ? DETECT_LIKELY
                                                                                             : DETECT_NO;
}

// Ranges that overlap are equal.
static int compare_code(const void *left, const void *right) {
    const struct code *a = left;
    const struct code *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct code *find_range(void *const *tree, uint64_t start, uint64_t end) {
    struct code *const *found = start < end ? tfind(&(struct code){start, end, 0}, tree, compare_code) : NULL;
    return found ? *found : NULL;
}

static struct code *find_address(void *const *tree, uint64_t address) {
    return find_range(tree, address, address + 1);
}

static void remove_code(void **tree, struct code *code) {
    tdelete(code, tree, compare_code);
    free(code);
}

// V8 does not log the death of code: what was there before is simply overwritten.
static void add_code(void **tree, uint64_t start, uint64_t size, frame_id frame) {
    if (start + size <= start)
        return;
    for (struct code *old; (old = find_range(tree, start, start + size));)
        remove_code(tree, old);
    struct code *code = xmalloc(sizeof(*code));
    *code = (struct code){start, start + size, frame};
    if (!tsearch(code, tree, compare_code))
        out_of_memory();
}

// In "NAME FILE" both may hold spaces.
static size_t find_file(struct str text) {
    static const char *const starts[] = {" /", " file:", " node:", " http:", " https:", " evalmachine."};
    size_t first = STR_NOT_FOUND;
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        size_t found = str_find(text, starts[i]);
        first = MIN(first, found);
    }
    size_t drive = str_find(text, ":\\");
    if (drive != STR_NOT_FOUND && drive >= 2 && text.data[drive - 2] == ' ')
        first = MIN(first, drive - 2);
    return first != STR_NOT_FOUND ? first : str_find_last_char(text, ' ');
}

static enum frame_tier tier_of_marker(struct str marker) {
    if (str_contains(marker, "*"))
        return TIER_OPTIMIZED;
    if (str_contains(marker, "+"))
        return TIER_MID;
    if (str_contains(marker, "^"))
        return TIER_BASELINE;
    return str_contains(marker, "~") ? TIER_INTERPRETED : TIER_NONE;
}

static frame_id add_function(struct log *log, struct str text, struct str marker) {
    struct frame frame = {.kind = FRAME_JS, .tier = (uint8_t)tier_of_marker(marker)};
    frame.line = v8_log_take_line_number(&text);
    size_t space = frame.line ? find_file(text) : STR_NOT_FOUND;
    if (space != STR_NOT_FOUND)
        frame.file = profile_add_string(log->profile, file_url_to_path(str_skip(text, space + 1), &log->path));
    struct str name = str_head(text, space);
    frame.name = profile_add_string(log->profile, name.length ? name : STR("(anonymous)"));
    return profile_add_frame(log->profile, frame);
}

// The interpreter's and the baseline compiler's helpers count as the function that they run.
static frame_id add_stub(struct log *log, struct str type, struct str name) {
    bool is_builtin = str_is(type, "Builtin");
    if (str_is(type, "BytecodeHandler") || (is_builtin && str_contains(name, "Baseline")))
        return HIDDEN;
    log->path.length = 0;
    if (is_builtin)
        buffer_add(&log->path, "Builtins_");
    else
        buffer_printf(&log->path, "%.*s: ", STR_ARG(str_head(type, 64)));
    buffer_add_str(&log->path, name);
    if (str_is(type, "RegExp"))
        return profile_add_named_frame(log->profile, buffer_str(&log->path), FRAME_JS, ROLE_CODE);
    return profile_add_named_frame(log->profile, buffer_str(&log->path), FRAME_NATIVE, ROLE_RUNTIME);
}

// TYPE,KIND,TIME,START,SIZE,NAME and for a function ,SHARED,MARKER. Before Node.js 8 there was no time.
static bool read_creation(struct log *log, struct str line) {
    struct str type = v8_log_take_field(&line);
    v8_log_take_field(&line);
    if (!str_starts_with(line, "0x"))
        v8_log_take_field(&line);
    uint64_t start;
    uint64_t size;
    if (!v8_log_take_number(&line, &start) || !v8_log_take_number(&line, &size))
        return false;
    struct str name = v8_log_unescape(v8_log_take_field(&line), &log->text);
    bool is_function = v8_log_take_field(&line).length && !str_is(type, "RegExp");
    add_code(&log->code, start, size, is_function ? add_function(log, name, line) : add_stub(log, type, name));
    return true;
}

static bool read_move(struct log *log, struct str line, bool is_deletion) {
    uint64_t from;
    uint64_t to = 0;
    if (!v8_log_take_number(&line, &from) || (!is_deletion && !v8_log_take_number(&line, &to)))
        return false;
    struct code *code = find_address(&log->code, from);
    if (!code || code->start != from)
        return true;
    struct code moved = *code;
    remove_code(&log->code, code);
    if (!is_deletion)
        add_code(&log->code, to, moved.end - moved.start, moved.frame);
    return true;
}

static bool read_library(struct log *log, struct str line) {
    struct str path = v8_log_unescape(v8_log_take_field(&line), &log->text);
    uint64_t start;
    uint64_t end;
    if (!v8_log_take_number(&line, &start) || !v8_log_take_number(&line, &end) || end < start)
        return false;
    log->path.length = 0;
    buffer_printf(&log->path, str_starts_with(path, "[") ? "%.*s" : "[%.*s]", STR_ARG(str_basename(path)));
    struct frame frame = {.name = profile_add_string(log->profile, buffer_str(&log->path)),
                          .module = profile_add_string(log->profile, path),
                          .kind = FRAME_NATIVE,
                          .role = ROLE_UNNAMED};
    add_code(&log->libraries, start, end - start, profile_add_frame(log->profile, frame));
    return true;
}

// An address in no known code is left out, unless it is the leaf's.
static void push_address(struct log *log, uint64_t address, bool is_leaf) {
    const struct code *code = find_address(&log->code, address);
    code = code ? code : find_address(&log->libraries, address);
    if (code ? code->frame != HIDDEN : is_leaf)
        vector_push(&log->frames, code ? code->frame : log->unknown);
}

static bool is_function_at(const struct log *log, uint64_t address) {
    const struct code *code = find_address(&log->code, address);
    return code && code->frame != HIDDEN && log->profile->frames.items[code->frame].tier != TIER_NONE;
}

static bool push_callers(struct log *log, struct str line, uint64_t pc) {
    while (line.length) {
        struct str field = str_take_until(&line, ',');
        bool is_ahead = str_take_prefix(&field, "+");
        bool is_behind = str_take_prefix(&field, "-");
        uint64_t address;
        if (str_is(field, "overflow"))
            continue;
        if (!str_hex_to_u64(field, &address))
            return false;
        if (is_ahead || is_behind)
            address = pc = is_ahead ? pc + address : pc - address;
        push_address(log, address, false);
    }
    return true;
}

// PC,TIME,IS_CALLBACK,CALLBACK_OR_TOP_OF_STACK,STATE and the callers.
static bool read_tick(struct log *log, struct str line) {
    uint64_t fields[5];
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        if (!v8_log_take_number(&line, &fields[i]))
            return false;
    }
    bool is_callback = fields[2];
    uint64_t pc = is_callback ? fields[3] : fields[0];
    log->frames.count = 0;
    if (fields[4] == STATE_GC)
        vector_push(&log->frames, log->collector);
    else
        push_address(log, pc, true);
    if (!is_callback && is_function_at(log, fields[3]))
        push_address(log, fields[3], false);
    if (!push_callers(log, line, pc) || fields[1] > INT64_MAX / 2000)
        return false;
    if (!log->frames.count)
        vector_push(&log->frames, log->unknown);
    struct sample sample = log->model;
    sample.time = (int64_t)fields[1] * 1000;
    sample.stack = profile_push_leaf_first(log->profile, ROOT_STACK, log->frames.items, log->frames.count);
    profile_add_sample(log->profile, sample);
    log->ticks++;
    return true;
}

static void read_interval(struct log *log, struct str line) {
    uint64_t interval;
    if (!str_is(v8_log_take_field(&line), "begin") || !v8_log_take_number(&line, &interval))
        return;
    // The oldest logs say 1, for a millisecond.
    if (interval > 1 && interval <= LONGEST_INTERVAL_US)
        log->model.weight = (amount)interval * 1000;
}

// V8 logs dozens of other records.
static bool is_record_name(struct str name) {
    for (size_t i = 0; i < name.length; i++) {
        char letter = (char)(name.data[i] | ' ');
        if (!(letter >= 'a' && letter <= 'z') && !is_digit(name.data[i]) && name.data[i] != '-')
            return false;
    }
    return true;
}

static bool read_line(struct log *log, struct str line) {
    struct str record = str_take_until(&line, ',');
    if (str_is(record, "tick"))
        return read_tick(log, line);
    if (str_is(record, "code-creation"))
        return read_creation(log, line);
    if (str_is(record, "code-move") || str_is(record, "code-delete"))
        return read_move(log, line, str_is(record, "code-delete"));
    if (str_is(record, "shared-library"))
        return read_library(log, line);
    if (str_is(record, "profiler"))
        read_interval(log, line);
    return is_record_name(record) && (line.length || !record.length || str_is(record, "shared-library-end"));
}

static struct error *v8_log_read(struct input *input, const struct read_options *options, struct profile *profile) {
    (void)options;
    struct log log = {
        .profile = profile,
        .model = {.weight = DEFAULT_INTERVAL_US * 1000.0L,
                  .count = 1,
                  .kind = (uint16_t)profile_add_kind(profile, STR("cpu"), STR(UNIT_NANOSECONDS))},
        .collector = profile_add_named_frame(profile, STR("(garbage collector)"), FRAME_OTHER, ROLE_GC),
        .unknown = profile_add_named_frame(profile, STR("[unknown]"), FRAME_NATIVE, ROLE_UNNAMED),
    };
    bool has_begun = false;
    for (struct str line; input_next_line(input, &line);) {
        line = str_trim(line);
        // A tick without its last callers would have a false root.
        if (input->line_is_unended && line.length && !str_starts_with(line, "profiler,")) {
            input_warn(input, "the last line has no end, so the log may be cut; read the whole lines before it");
            break;
        }
        bool is_read = read_line(&log, line);
        if (!is_read && has_begun)
            input_reject_line(input);
        has_begun = has_begun || (is_read && line.length);
    }
    tdestroy(log.code, free);
    tdestroy(log.libraries, free);
    vector_free(&log.frames);
    buffer_free(&log.text);
    buffer_free(&log.path);
    return log.ticks ? NULL : error_new("this V8 log holds no ticks; run node with --prof");
}

const struct format format_v8_log = {
    .name = "v8-log",
    .description = "the log of node --prof",
    .detect = v8_log_detect,
    .read = v8_log_read,
};
