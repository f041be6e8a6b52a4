// Reads bpftrace's maps that are keyed by stacks. A stack takes a line a frame, leaf first; other keys share the lines
// with the brackets and commas.
//
//     @cpu[server,
//         vfs_read+12
//     ,
//         read+18
//     ]: 42
#include <inttypes.h>

#include "format/format.h"
#include "format/frame_guess.h"
#include "format/perf_line.h"
#include "format/symbol_text.h"

struct entry_reader {
    struct profile *profile;
    bool is_open;
    kind_id kind;
    u32_vector keys;
    u32_vector user, kernel, current; // leaf first
};

// The text does not say which stack is the kernel's, but a kernel stack starts at one of its entry points.
static bool is_kernel_stack(const struct profile *profile, const u32_vector *frames) {
    static const char *const entries[] = {"entry_SYSCALL",  "asm_",  "ret_from_fork", "secondary_startup",
                                          "common_startup", "el0t_", "el0_",          "do_syscall_"};
    struct str outermost = profile_string(profile, profile->frames.items[vector_last(frames)].name);
    for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
        if (str_starts_with(outermost, entries[i]))
            return true;
    }
    return false;
}

static void end_stack(struct entry_reader *reader) {
    struct profile *profile = reader->profile;
    bool is_kernel = reader->current.count && is_kernel_stack(profile, &reader->current);
    VECTOR_FOR_EACH(id, &reader->current) {
        struct frame frame = profile->frames.items[*id];
        frame.kind = is_kernel ? FRAME_KERNEL : frame.kind;
        vector_push(is_kernel ? &reader->kernel : &reader->user, profile_add_frame(profile, frame));
    }
    reader->current.count = 0;
}

static void add_keys(struct entry_reader *reader, struct str text) {
    end_stack(reader);
    while (text.length) {
        struct str key = str_trim(str_take_until(&text, ','));
        if (key.length)
            vector_push(&reader->keys, profile_add_named_frame(reader->profile, key, FRAME_OTHER, ROLE_ROOT));
    }
}

static void add_frame(struct entry_reader *reader, struct str line) {
    // kstack(perf) and ustack(perf) print rows as perf does.
    struct perf_row row;
    if (line.data[0] != '\t' || !perf_parse_row(line, &row) || !row.symbol.length)
        row = (struct perf_row){.symbol = str_trim(line)};
    AUTO_BUFFER struct buffer name = {0};
    symbol_add_without_parameters(&name, symbol_without_offset(row.symbol));
    struct frame frame = {.kind = FRAME_NATIVE, .role = frame_guess_role(buffer_str(&name))};
    frame.name = profile_add_string(reader->profile, buffer_str(&name));
    frame.module = profile_add_string(reader->profile, row.module);
    vector_push(&reader->current, profile_add_frame(reader->profile, frame));
}

// Removes a closing "]: 42".
static bool take_count(struct str *text, uint64_t *count) {
    struct str rest = *text;
    if (!str_to_u64(str_take_last_word(&rest), count) || !str_take_suffix(&rest, "]:"))
        return false;
    *text = rest;
    return true;
}

static void close_entry(struct entry_reader *reader, uint64_t count) {
    struct profile *profile = reader->profile;
    stack_id stack = ROOT_STACK;
    VECTOR_FOR_EACH(key, &reader->keys)
        stack = profile_push(profile, stack, *key);
    stack = profile_push_leaf_first(profile, stack, reader->user.items, reader->user.count);
    stack = profile_push_leaf_first(profile, stack, reader->kernel.items, reader->kernel.count);
    profile_add_sample(profile, (struct sample){NO_TIME, stack, .weight = count, .count = count, .kind = reader->kind});
    reader->is_open = false;
}

static bool opens_entry(struct str text) {
    return str_starts_with(text, "@") && str_contains(text, "[") &&
           !str_contains(str_head(text, str_find_char(text, '[')), " ");
}

// Each map is a kind of its own, since one may count samples and another add bytes.
static void open_entry(struct entry_reader *reader, struct str *text) {
    struct str map = str_skip(str_take_until(text, '['), 1);
    bool is_first = !reader->profile->kinds.count;
    AUTO_FREE char *alias = xasprintf("event.%.*s", STR_ARG(map));
    if (is_first)
        profile_set_metadata(reader->profile, alias, "cpu");
    bool is_cpu = !map.length || *profile_metadata(reader->profile, alias);
    reader->kind = profile_add_kind(reader->profile, is_cpu ? STR("cpu") : map, STR(UNIT_SAMPLES));
    reader->keys.count = reader->user.count = reader->kernel.count = reader->current.count = 0;
    reader->is_open = true;
}

static struct error *bpftrace_read(struct input *input, const struct read_options *options, struct profile *profile) {
    (void)options;
    struct entry_reader reader = {profile};
    size_t entries = 0;
    for (struct str line; input_next_line(input, &line);) {
        struct str text = str_trim(line);
        bool opens = opens_entry(text);
        uint64_t count = 0;
        if (!text.length || str_starts_with(text, "Attach") || str_is(text, "^C") ||
            (input->line_is_unended && input->ended_early))
            continue;
        if (opens == reader.is_open)
            input_reject_line(input);
        if (opens)
            open_entry(&reader, &text);
        if (!reader.is_open)
            continue;
        bool closes = take_count(&text, &count);
        if (opens || closes || text.data[0] == ',')
            add_keys(&reader, text);
        else
            add_frame(&reader, line);
        if (closes)
            close_entry(&reader, count);
        entries += closes;
    }
    if (reader.is_open && entries)
        input_warn(input, "the file is cut at line %" PRIu64 "; left out the last stack, which has no count",
                   input->line_number);
    vector_free(&reader.keys);
    vector_free(&reader.user);
    vector_free(&reader.kernel);
    vector_free(&reader.current);
    return entries ? NULL : error_new("there are no samples: no entry of a map ends in \"]: count\"");
}

static enum confidence bpftrace_detect(struct str head) {
    enum {
        MOST_LINES_ABOVE = 50
    };
    for (size_t lines = 0; head.length && lines < MOST_LINES_ABOVE; lines++) {
        struct str text = str_trim(text_take_line(&head));
        uint64_t count = 0;
        if (opens_entry(text) && (str_ends_with(text, "[") || str_ends_with(text, ",") || take_count(&text, &count)))
            return DETECT_CERTAIN;
    }
    return DETECT_NO;
}

const struct format format_bpftrace = {
    .name = "bpftrace",
    .description = "stack counts of bpftrace",
    .detect = bpftrace_detect,
    .read = bpftrace_read,
};
