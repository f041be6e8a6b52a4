#include "format/jfr/frames.h"

#include "base/text_hash.h"
#include "codec/java_names.h"
#include "format/jfr/constants.h"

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
        jfr_add_raw_name(chunk, field->type, jfr_cursor_at(chunk, method->offset), "type", &library);
        frame->name = jfr_text_of(chunk, field->type, jfr_cursor_at(chunk, method->offset), "name");
        frame->module = profile_add_string(profile, buffer_str(&library));
    }
    if (!frame->name) {
        frame->name = profile_add_text(profile, "[unknown]");
        frame->role = ROLE_UNNAMED;
    }
}

static uint64_t hash_of_method(struct jfr_frames *frames, struct jfr_chunk *chunk, uint64_t key) {
    uint64_t hash = map_get(&frames->hash_of_method, key);
    const struct jfr_type *type = frames->method->type;
    const struct jfr_constant *method =
        !hash && frames->method->is_constant ? jfr_find_constant(chunk, type, key) : NULL;
    if (!method)
        return hash;
    uint64_t missing = chunk->missing_constants;
    frames->names.length = 0;
    jfr_add_raw_name(chunk, type, jfr_cursor_at(chunk, method->offset), "type", &frames->names);
    size_t class_length = frames->names.length;
    jfr_add_raw_name(chunk, type, jfr_cursor_at(chunk, method->offset), "name", &frames->names);
    hash = hash_text(buffer_str(&frames->names), class_length);
    if (missing == chunk->missing_constants)
        map_put(&frames->hash_of_method, key, hash);
    return hash;
}

frame_id jfr_frames_add(struct jfr_frames *frames, struct jfr_chunk *chunk, struct jfr_frame_key key) {
    uint64_t missing = chunk->missing_constants;
    string_id type = frames->type ? jfr_text(chunk, frames->type, key.type) : 0;
    struct jfr_frame_key named = {hash_of_method(frames, chunk, key.method) + chunk->has_native_frames, key.line, type};
    uint64_t *id = map_insert(&frames->by_names, jfr_frame_hash(named), NULL);
    if (!*id) {
        struct frame frame = frame_of_type(chunk, profile_string(chunk->profile, type));
        frame.line = (int32_t)key.line > 0 ? key.line : 0;
        name_method(chunk, frames->method, key.method, &frame);
        *id = profile_add_frame(chunk->profile, frame);
    }
    if (missing == chunk->missing_constants)
        map_put(&frames->by_key, jfr_frame_hash(key), *id);
    return (frame_id)*id;
}

void jfr_frames_start_chunk(struct jfr_frames *frames, const struct jfr_chunk *chunk, const struct jfr_field *method,
                            const struct jfr_field *type) {
    frames->method = method;
    frames->type = type;
    map_clear_within(&frames->by_key, cursor_left(&chunk->bytes));
    map_clear_within(&frames->hash_of_method, cursor_left(&chunk->bytes));
}

void jfr_frames_free(struct jfr_frames *frames) {
    map_free(&frames->by_key);
    map_free(&frames->hash_of_method);
    map_free(&frames->by_names);
    buffer_free(&frames->names);
}
