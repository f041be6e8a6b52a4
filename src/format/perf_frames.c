#include "format/perf_frames.h"

#include "format/symbol_text.h"

static bool is_jit_module(struct str module) {
    struct str name = str_basename(module);
    return (str_starts_with(name, "perf-") && str_ends_with(name, ".map")) || str_starts_with(name, "jitted-");
}

// "Lorg/example/Shop;" is how the JVM writes a class.
static bool is_java_descriptor(struct str name) {
    size_t slash = str_find_char(name, '/');
    struct str package = str_head(name, slash);
    return str_starts_with(name, "L") && slash != STR_NOT_FOUND && !str_contains(package, ":") &&
           !str_contains(package, " ");
}

static void add_tidy_name(struct buffer *name, struct str symbol) {
    symbol_add_without_parameters(name, is_java_descriptor(symbol) ? str_skip(symbol, 1) : symbol);
    size_t kept = 0;
    for (size_t i = 0; i < name->length; i++) {
        if (name->data[i] != '"' && name->data[i] != '\'')
            name->data[kept++] = name->data[i] == ';' ? ':' : name->data[i];
    }
    name->length = kept;
}

static void add_nameless(struct buffer *name, struct perf_naming naming, struct perf_row row) {
    struct str module =
        row.module.length && !str_is(row.module, "[unknown]") ? str_basename(row.module) : STR("unknown");
    buffer_printf(name, "[%.*s", STR_ARG(module));
    if (naming.addresses)
        buffer_printf(name, " <%.*s>", STR_ARG(row.address));
    buffer_add_char(name, ']');
}

static enum frame_kind jit_kind(struct str symbol) {
    static const char *const javascript_prefixes[] = {
        "JS:", "LazyCompile:", "Function:", "Script:", "Eval:", "RegExp:"};
    for (size_t i = 0; i < ARRAY_SIZE(javascript_prefixes); i++) {
        if (str_starts_with(symbol, javascript_prefixes[i]))
            return FRAME_JS;
    }
    if (str_starts_with(symbol, "py::"))
        return FRAME_PYTHON;
    return is_java_descriptor(symbol) ? FRAME_JAVA : FRAME_JIT;
}

static frame_id add_frame(struct profile *profile, struct perf_naming naming, struct perf_row row, struct frame frame) {
    AUTO_BUFFER struct buffer name = {0};
    if (str_is(row.symbol, "[unknown]") || (!row.symbol.length && row.module.length)) {
        add_nameless(&name, naming, row);
        frame.role = ROLE_UNNAMED;
    } else if (!row.symbol.length) {
        buffer_printf(&name, "0x%.*s", STR_ARG(row.address));
        frame.role = ROLE_UNNAMED;
    } else {
        add_tidy_name(&name, row.symbol);
    }
    if (frame.kind == FRAME_JIT) {
        frame.kind = jit_kind(row.symbol);
        frame.mark = frame.mark || !naming.jit ? frame.mark : 'j';
    }
    frame.name = profile_add_string(profile, name.length ? str_trim(buffer_str(&name)) : row.symbol);
    return profile_add_frame(profile, frame);
}

void perf_add_frames(struct profile *profile, struct perf_naming naming, struct perf_row row, u32_vector *frames) {
    struct frame frame = {.kind = FRAME_NATIVE};
    row.symbol = symbol_without_offset(row.symbol);
    if (str_is(row.module, "inlined")) {
        frame.flags = FRAME_INLINED;
        row.module.length = 0;
    }
    row.module = str_head(row.module, str_find(row.module, "+0x"));
    frame.module = profile_add_string(profile, row.module);
    bool is_kernel_address = row.address.length == 16 && str_starts_with(row.address, "ffff");
    if (row.module.length ? module_is_kernel(row.module) : is_kernel_address)
        frame.kind = FRAME_KERNEL;
    else if (is_jit_module(row.module))
        frame.kind = FRAME_JIT;
    // perf-map-agent writes "caller->inlined->inlined".
    bool may_join_methods =
        frame.kind == FRAME_JIT && !str_contains(row.symbol, "operator") && !str_contains(row.symbol, " ");
    for (size_t end = row.symbol.length; may_join_methods && end-- > 2;) {
        if (end + 1 == row.symbol.length || row.symbol.data[end] != '>' || row.symbol.data[end - 1] != '-')
            continue;
        struct perf_row inlined = {row.address, str_skip(row.symbol, end + 1), row.module};
        struct frame marked = {.module = frame.module, .kind = FRAME_JIT, .flags = FRAME_INLINED, .mark = 'i'};
        vector_push(frames, add_frame(profile, naming, inlined, marked));
        row.symbol.length = --end;
    }
    vector_push(frames, add_frame(profile, naming, row, frame));
}

frame_id perf_root_frame(struct profile *profile, struct perf_naming naming, struct perf_task task) {
    AUTO_BUFFER struct buffer name = {0};
    for (size_t i = 0; i < task.comm.length; i++)
        buffer_add_bytes(&name, task.comm.data[i] == ' ' ? "_" : &task.comm.data[i], 1);
    struct str pid = task.pid.length ? task.pid : STR("?");
    struct str tid = task.tid.length ? task.tid : STR("?");
    if (naming.pid || naming.tid)
        buffer_printf(&name, "-%.*s", STR_ARG(pid));
    if (naming.tid)
        buffer_printf(&name, "/%.*s", STR_ARG(tid));
    return name.length ? profile_add_named_frame(profile, buffer_str(&name), FRAME_OTHER, ROLE_ROOT) : 0;
}

frame_id perf_frame_with_source(struct profile *profile, frame_id frame, struct str row) {
    struct frame located = profile->frames.items[frame];
    row = str_trim(row);
    if (str_take_suffix(&row, " (inlined)"))
        located.flags |= FRAME_INLINED;
    size_t colon = str_find_last_char(row, ':');
    uint64_t line = 0;
    // The name of a Python or JavaScript frame has its file already.
    bool takes_file = located.kind != FRAME_PYTHON && located.kind != FRAME_JS;
    if (takes_file && colon != STR_NOT_FOUND && str_to_u64(str_skip(row, colon + 1), &line) && line) {
        located.file = profile_add_string(profile, str_head(row, colon));
        located.line = (uint32_t)line;
    }
    return profile_add_frame(profile, located);
}
