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

void jfr_add_raw_name(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor record, const char *name,
                      struct buffer *out) {
    uint64_t value = 0;
    const struct jfr_field *field = jfr_get(type, record, name, &value);
    add_name(chunk, field, value, out);
}

static void add_constant_name(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor record,
                              struct buffer *out) {
    AUTO_BUFFER struct buffer class_name = {0};
    if (is_type(type, "java.lang.Class")) {
        jfr_add_raw_name(chunk, type, record, "name", &class_name);
        java_add_class_name(out, buffer_str(&class_name));
    } else if (is_type(type, "jdk.types.Method")) {
        jfr_add_raw_name(chunk, type, record, "type", &class_name);
        java_add_class_name(out, buffer_str(&class_name));
        buffer_add(out, class_name.length ? "." : "");
        jfr_add_raw_name(chunk, type, record, "name", out);
    } else if (is_type(type, "java.lang.Thread")) {
        jfr_add_raw_name(chunk, type, record, "javaName", out);
        if (!out->length)
            jfr_add_raw_name(chunk, type, record, "osName", out);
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
