#include "format/jfr/constants.h"

#include "base/limits.h"
#include "codec/java_names.h"

enum {
    MAX_HOPS = 8
};

static bool is_type(const struct jfr_type *type, const char *name) {
    return strcmp(type->name, name) == 0;
}

// The field that names a record.
static const struct jfr_field *get_name(const struct jfr_type *type, struct cursor record, uint64_t *value) {
    static const char *const names[] = {"name", "javaName", "type", "description"};
    if (type->fields.count == 1)
        return jfr_get(type, record, type->fields.items[0].name, value);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const struct jfr_field *field = jfr_get(type, record, names[i], value);
        if (field)
            return field;
    }
    return NULL;
}

// Follows keys and naming fields as far as a string, and adds it.
static void add_name(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t value, struct buffer *out) {
    const struct jfr_field pooled_string = {.type = chunk->string_type, .is_constant = true};
    for (int hop = 0; hop < MAX_HOPS && field && field->type && !field->is_array; hop++) {
        const struct jfr_type *type = field->type;
        const struct jfr_constant *constant = field->is_constant ? jfr_find_constant(chunk, type, value) : NULL;
        if (type->encoding > JFR_STRING || (field->is_constant && !constant))
            return;
        struct cursor cursor = jfr_cursor_at(chunk, constant ? constant->offset : value);
        if (type->encoding == JFR_RECORD) {
            field = get_name(type, cursor, &value);
        } else {
            value = jfr_string(&cursor, out);
            field = value ? &pooled_string : NULL;
        }
    }
}

static void add_field_name(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor record, const char *name,
                           struct buffer *out) {
    uint64_t value = 0;
    const struct jfr_field *field = jfr_get(type, record, name, &value);
    add_name(chunk, field, value, out);
}

static void add_constant_name(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor record,
                              struct buffer *out) {
    AUTO_BUFFER struct buffer class_name = {0};
    if (is_type(type, "java.lang.Class")) {
        add_field_name(chunk, type, record, "name", &class_name);
        java_add_class_name(out, buffer_str(&class_name));
    } else if (is_type(type, "jdk.types.Method")) {
        add_field_name(chunk, type, record, "type", &class_name);
        java_add_class_name(out, buffer_str(&class_name));
        buffer_add(out, class_name.length ? "." : "");
        add_field_name(chunk, type, record, "name", out);
    } else if (is_type(type, "java.lang.Thread")) {
        add_field_name(chunk, type, record, "javaName", out);
        if (!out->length)
            add_field_name(chunk, type, record, "osName", out);
    } else {
        add_name(chunk, &(struct jfr_field){.type = (struct jfr_type *)type}, cursor_offset(&record), out);
    }
}

string_id jfr_text(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t value) {
    struct jfr_constant *constant = field->is_constant ? jfr_find_constant(chunk, field->type, value) : NULL;
    bool caches = constant && field->type->cache == JFR_CACHES_TEXT;
    if (caches && constant->cached)
        return constant->cached - 1;
    AUTO_BUFFER struct buffer text = {0};
    uint64_t missing = chunk->missing_constants;
    if (constant)
        add_constant_name(chunk, field->type, jfr_cursor_at(chunk, constant->offset), &text);
    else if (!field->is_constant)
        add_name(chunk, field, value, &text);
    string_id id = profile_add_string(chunk->profile, str_head(buffer_str(&text), LIMIT_NAME_BYTES));
    if (caches && missing == chunk->missing_constants)
        constant->cached = id + 1;
    return id;
}

string_id jfr_text_of(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor record, const char *name) {
    uint64_t value = 0;
    const struct jfr_field *field = jfr_get(type, record, name, &value);
    return field ? jfr_text(chunk, field, value) : 0;
}

labels_id jfr_thread_labels(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t key) {
    struct profile *profile = chunk->profile;
    struct jfr_constant *thread = jfr_find_constant(chunk, field->type, key);
    if (!thread || field->type->cache != JFR_CACHES_LABELS)
        return chunk->process_labels;
    if (!thread->cached) {
        uint64_t tid = 0;
        jfr_get(field->type, jfr_cursor_at(chunk, thread->offset), "osThreadId", &tid);
        struct str name = profile_string(profile, jfr_text(chunk, field, key));
        labels_id labels = profile_with_label(profile, chunk->process_labels, "thread", name);
        thread->cached = 1 + (tid ? profile_with_number_label(profile, labels, "tid", (int64_t)tid) : labels);
    }
    return thread->cached - 1;
}

// Where a StackFrame keeps what a frame needs.
struct frame_fields {
    const struct jfr_type *type;
    size_t method, line, kind;
};

static const struct frame_type {
    const char *name;
    enum frame_kind kind;
    enum frame_tier tier;
    uint8_t flags;
} frame_types[] = {
    {"JIT compiled", FRAME_JAVA, TIER_OPTIMIZED, 0},
    {"Inlined", FRAME_JAVA, TIER_OPTIMIZED, FRAME_INLINED},
    {"Interpreted", FRAME_JAVA, TIER_INTERPRETED, 0},
    {"C1 compiled", FRAME_JAVA, TIER_BASELINE, 0},
    {"C++", FRAME_NATIVE, TIER_NONE, 0},
    {"Kernel", FRAME_KERNEL, TIER_NONE, 0},
};

static struct frame frame_of_type(const struct jfr_chunk *chunk, struct str type) {
    for (const struct frame_type *row = frame_types; row < frame_types + ARRAY_SIZE(frame_types); row++) {
        if (str_is(type, row->name))
            return (struct frame){.kind = row->kind, .tier = row->tier, .flags = row->flags};
    }
    // To the JDK, a native frame is that of a Java method declared so.
    return (struct frame){.kind = chunk->has_native_frames && str_is(type, "Native") ? FRAME_NATIVE : FRAME_JAVA};
}

// async-profiler writes a native function as a method whose class is its library.
static void name_method(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t key, struct frame *frame) {
    struct profile *profile = chunk->profile;
    const struct jfr_constant *method = field->is_constant ? jfr_find_constant(chunk, field->type, key) : NULL;
    if (method && frame->kind == FRAME_JAVA) {
        frame->name = jfr_text(chunk, field, key);
        frame->module = profile_add_string(profile, java_package_of(profile_string(profile, frame->name)));
    } else if (method) {
        AUTO_BUFFER struct buffer library = {0};
        add_field_name(chunk, field->type, jfr_cursor_at(chunk, method->offset), "type", &library);
        frame->name = jfr_text_of(chunk, field->type, jfr_cursor_at(chunk, method->offset), "name");
        frame->module = profile_add_string(profile, buffer_str(&library));
    }
    if (!frame->name) {
        frame->name = profile_add_text(profile, "[unknown]");
        frame->role = ROLE_UNNAMED;
    }
}

static frame_id read_frame(struct jfr_chunk *chunk, const struct frame_fields *fields, struct cursor *cursor) {
    const struct jfr_field *all = fields->type->fields.items;
    struct {
        uint64_t method, line, kind;
    } key = {0};
    for (size_t i = 0; i < fields->type->fields.count; i++) {
        uint64_t value = jfr_read_field(&all[i], cursor);
        key.method = i == fields->method ? value : key.method;
        key.line = i == fields->line ? value : key.line;
        key.kind = i == fields->kind ? value : key.kind;
    }
    uint32_t seen = 0;
    if (interner_find(&chunk->frame_keys, BYTES_OF(key), &seen))
        return chunk->frames.items[seen];
    uint64_t missing = chunk->missing_constants;
    string_id type = fields->kind == JFR_NO_FIELD ? 0 : jfr_text(chunk, &all[fields->kind], key.kind);
    struct frame frame = frame_of_type(chunk, profile_string(chunk->profile, type));
    frame.line = (int32_t)key.line > 0 ? (uint32_t)key.line : 0;
    name_method(chunk, &all[fields->method], key.method, &frame);
    frame_id id = profile_add_frame(chunk->profile, frame);
    if (missing == chunk->missing_constants) {
        interner_add(&chunk->frame_keys, BYTES_OF(key), NULL);
        vector_push(&chunk->frames, id);
    }
    return id;
}

static stack_id read_stack(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor record) {
    uint64_t is_truncated = 0;
    size_t index = jfr_field_index(type, "frames");
    if (index == JFR_NO_FIELD || !type->fields.items[index].is_array)
        return ROOT_STACK;
    jfr_get(type, record, "truncated", &is_truncated);
    for (size_t i = 0; i < index; i++)
        jfr_read_field(&type->fields.items[i], &record);
    const struct jfr_type *frame_type = type->fields.items[index].type;
    struct frame_fields fields = {frame_type, jfr_field_index(frame_type, "method"),
                                  jfr_field_index(frame_type, "lineNumber"), jfr_field_index(frame_type, "type")};
    uint64_t count = jfr_number(&record);
    if (fields.method == JFR_NO_FIELD || count > LIMIT_STACK_DEPTH)
        return ROOT_STACK;
    AUTO_VECTOR u32_vector frames = {0};
    uint64_t missing = chunk->missing_constants;
    while (frames.count < count && !record.failed)
        vector_push(&frames, read_frame(chunk, &fields, &record));
    if (chunk->is_cut && missing != chunk->missing_constants)
        return ROOT_STACK;
    if (is_truncated)
        vector_push(&frames, profile_add_named_frame(chunk->profile, STR("[truncated: stack depth limit]"), FRAME_OTHER,
                                                     ROLE_TRUNCATED));
    return profile_push_leaf_first(chunk->profile, ROOT_STACK, frames.items, frames.count);
}

stack_id jfr_stack(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t key) {
    struct jfr_constant *stack = jfr_find_constant(chunk, field->type, key);
    if (!stack || field->type->cache != JFR_CACHES_STACK)
        return ROOT_STACK;
    if (!stack->cached)
        stack->cached = 1 + read_stack(chunk, field->type, jfr_cursor_at(chunk, stack->offset));
    return stack->cached - 1;
}
