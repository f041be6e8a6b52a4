// Reads the stack counts of DTrace and SystemTap: frames leaf first, one a line, and then a line with only the count.
//
//     libc.so.1`read+0xa                       0xffffffff8103ce3b : vfs_read+0xb/0x10 [kernel]
#include <inttypes.h>

#include "format/format.h"
#include "format/frame_guess.h"
#include "format/symbol_text.h"

// DTrace indents an aggregation's other keys, such as execname, less than its frames.
enum {
    KEY_INDENT = 2
};

struct stack_reader {
    struct profile *profile;
    u32_vector frames, keys;
    bool has_deep_indent;
    struct buffer name;
};

static bool is_systemtap_frame(struct str text) {
    return str_starts_with(text, "0x") && str_contains(text, " : ");
}

// FlameGraph's and inferno's collapsers cut a name that has "::" at its last '(' or '<', and existing scripts rely on
// those names. A parameter list is cut whole, though, so that none is left half open.
static void add_dtrace_name(struct buffer *name, struct str symbol) {
    symbol = str_head(symbol, str_find(symbol, " (.llvm."));
    size_t scope = str_find(symbol, "::");
    size_t angle = str_find_last_char(symbol, '<');
    if (scope != STR_NOT_FOUND && str_contains(str_skip(symbol, scope), "("))
        symbol_add_without_parameters(name, symbol);
    else
        symbol_add_rust_unescaped(name, angle != STR_NOT_FOUND && angle > scope ? str_head(symbol, angle) : symbol);
}

static frame_id add_frame(struct stack_reader *reader, struct str text) {
    struct frame frame = {.kind = FRAME_NATIVE};
    struct str module = {0};
    reader->name.length = 0;
    if (is_systemtap_frame(text)) {
        text = str_skip(text, str_find(text, " : ") + 3);
        str_take_suffix(&text, " (inexact)");
        size_t bracket = str_ends_with(text, "]") ? str_find(text, " [") : STR_NOT_FOUND;
        module = str_skip(str_head(text, text.length - 1), bracket == STR_NOT_FOUND ? text.length : bracket + 2);
        frame.kind = module.length && !str_contains(module, "/") ? FRAME_KERNEL : FRAME_NATIVE;
        symbol_add_without_parameters(&reader->name, symbol_without_offset(str_head(text, bracket)));
    } else {
        module = str_contains(text, "`") ? str_head(text, str_find_char(text, '`')) : module;
        if (str_is(module, "unix") || str_is(module, "genunix") || str_starts_with(module, "kernel") ||
            str_is(module, "vmlinux"))
            frame.kind = FRAME_KERNEL;
        add_dtrace_name(&reader->name, symbol_without_offset(text));
    }
    frame.name = profile_add_string(reader->profile, buffer_str(&reader->name));
    frame.module = profile_add_string(reader->profile, module);
    frame.role = frame_guess_role(buffer_str(&reader->name));
    return profile_add_frame(reader->profile, frame);
}

// "CPU ID FUNCTION:NAME", the line under it, and dtrace's own messages.
static bool is_banner(struct str text) {
    struct str rest = text;
    uint64_t number = 0;
    struct str cpu = str_take_word(&rest);
    struct str probe = str_take_word(&rest);
    bool is_probe_line = str_to_u64(cpu, &number) && str_to_u64(probe, &number) && str_contains(rest, ":");
    return is_probe_line || str_ends_with(text, "FUNCTION:NAME") || str_starts_with(text, "dtrace: ") ||
           text.data[0] == '#';
}

static bool is_surely_frame(struct str text) {
    return str_contains(text, "`") || str_starts_with(text, "0x");
}

static void add_stack(struct stack_reader *reader, uint64_t count) {
    struct profile *profile = reader->profile;
    stack_id stack = ROOT_STACK;
    VECTOR_FOR_EACH(key, &reader->keys)
        stack = profile_push(profile, stack, *key);
    stack = profile_push_leaf_first(profile, stack, reader->frames.items, reader->frames.count);
    kind_id kind = profile_add_kind(profile, STR("cpu"), STR(UNIT_SAMPLES));
    profile_add_sample(profile, (struct sample){NO_TIME, stack, .weight = count, .count = count, .kind = kind});
    reader->frames.count = reader->keys.count = 0;
}

static struct error *dtrace_read(struct input *input, const struct read_options *options, struct profile *profile) {
    (void)options;
    struct stack_reader reader = {profile,
                                  .has_deep_indent = str_contains(input_peek(input, DETECT_BYTES), "        ")};
    size_t stacks = 0;
    bool has_data = false;
    for (struct str line; input_next_line(input, &line);) {
        struct str text = str_trim(line);
        size_t indent = (size_t)(text.data - line.data);
        uint64_t count = 0;
        // Above the first frame, what a blank line follows is a title.
        if (!text.length && !has_data)
            reader.frames.count = 0;
        if (!text.length || is_banner(text) || (input->line_is_unended && input->ended_early))
            continue;
        has_data |= is_surely_frame(text) || (indent && str_to_u64(text, &count));
        if (has_data && str_to_u64(text, &count)) {
            add_stack(&reader, count);
            stacks++;
        } else if (!indent && !is_surely_frame(text)) {
            input_reject_line(input);
        } else if (indent == KEY_INDENT && reader.has_deep_indent && !is_surely_frame(text)) {
            vector_push(&reader.keys, profile_add_named_frame(profile, text, FRAME_OTHER, ROLE_ROOT));
        } else {
            vector_push(&reader.frames, add_frame(&reader, text));
        }
    }
    if (reader.frames.count && stacks)
        input_warn(input, "the file is cut at line %" PRIu64 "; left out the last stack, which has no count",
                   input->line_number);
    vector_free(&reader.frames);
    vector_free(&reader.keys);
    buffer_free(&reader.name);
    return stacks ? NULL : error_new("there are no samples: no stack is followed by its count");
}

static bool is_folded_line(struct str text) {
    uint64_t count = 0;
    return str_contains(text, ";") || str_to_u64(str_take_last_word(&text), &count);
}

static enum confidence dtrace_detect(struct str head) {
    enum {
        MOST_LINES = 2000
    };
    size_t frames = 0;
    size_t counts = 0;
    size_t others = 0;
    for (size_t lines = 0; head.length && lines < MOST_LINES; lines++) {
        struct str line = text_take_line(&head);
        struct str text = str_trim(line);
        uint64_t count = 0;
        if (str_ends_with(text, "FUNCTION:NAME"))
            return DETECT_CERTAIN;
        if (str_to_u64(text, &count))
            counts++;
        else if (text.length && (is_space(line.data[0]) || !is_folded_line(text)) && is_surely_frame(text))
            frames++;
        else
            others += text.length && !is_space(line.data[0]);
    }
    return frames && (counts || frames >= 8) && others <= 8 + frames / 4 ? DETECT_LIKELY : DETECT_NO;
}

const struct format format_dtrace = {
    .name = "dtrace",
    .description = "stack counts of DTrace and SystemTap",
    .detect = dtrace_detect,
    .read = dtrace_read,
};
