#include "format/jfr/stacks.h"

#include "base/hash.h"
#include "base/limits.h"
#include "codec/java_names.h"
#include "format/jfr/constants.h"

enum {
    MAX_FRAME_FIELDS = 8,
    MIN_CALLS = 256,
    CHUNK_BYTES_A_CALL = 64,
    MAX_CALLS = 1 << 16,
};

struct frame_key {
    uint64_t method;
    uint32_t line;
    uint32_t type;
};

// A call met lately. Most stacks share their root's end with many others, and this finds each step in one look.
struct call {
    struct frame_key frame;
    stack_id caller;
    stack_id stack; // ROOT_STACK in an empty slot
};

struct jfr_stacks {
    const struct jfr_type *frame_type; // NULL if the chunk's StackFrame is not as it should be
    size_t method, line, type;         // where it keeps what a frame needs
    VECTOR(struct frame_key) keys;     // of the stack at hand
    struct interner frame_keys;
    u32_vector frames; // by the id in `frame_keys`
    size_t call_mask;
    struct call calls[];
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
        jfr_add_raw_name(chunk, field->type, jfr_cursor_at(chunk, method->offset), "type", &library);
        frame->name = jfr_text_of(chunk, field->type, jfr_cursor_at(chunk, method->offset), "name");
        frame->module = profile_add_string(profile, buffer_str(&library));
    }
    if (!frame->name) {
        frame->name = profile_add_text(profile, "[unknown]");
        frame->role = ROLE_UNNAMED;
    }
}

static frame_id frame_of(struct jfr_chunk *chunk, struct frame_key key) {
    struct jfr_stacks *stacks = chunk->stacks;
    const struct jfr_field *fields = stacks->frame_type->fields.items;
    uint32_t seen = 0;
    if (interner_find(&stacks->frame_keys, BYTES_OF(key), &seen))
        return stacks->frames.items[seen];
    uint64_t missing = chunk->missing_constants;
    string_id type = stacks->type == JFR_NO_FIELD ? 0 : jfr_text(chunk, &fields[stacks->type], key.type);
    struct frame frame = frame_of_type(chunk, profile_string(chunk->profile, type));
    frame.line = (int32_t)key.line > 0 ? key.line : 0;
    name_method(chunk, &fields[stacks->method], key.method, &frame);
    frame_id id = profile_add_frame(chunk->profile, frame);
    if (missing == chunk->missing_constants) {
        interner_add(&stacks->frame_keys, BYTES_OF(key), NULL);
        vector_push(&stacks->frames, id);
    }
    return id;
}

static struct jfr_stacks *new_stacks(const struct jfr_chunk *chunk, const struct jfr_type *frame_type) {
    size_t calls = MIN_CALLS;
    while (calls < MAX_CALLS && calls * CHUNK_BYTES_A_CALL < cursor_left(&chunk->bytes))
        calls *= 2;
    struct jfr_stacks *stacks = xcalloc(1, sizeof *stacks + calls * sizeof(struct call));
    stacks->call_mask = calls - 1;
    stacks->method = jfr_field_index(frame_type, "method");
    stacks->line = jfr_field_index(frame_type, "lineNumber");
    stacks->type = jfr_field_index(frame_type, "type");
    if (frame_type->is_all_numbers && frame_type->fields.count <= MAX_FRAME_FIELDS && stacks->method != JFR_NO_FIELD)
        stacks->frame_type = frame_type;
    return stacks;
}

// Leaves the frames' keys, leaf first, in `keys`.
static bool read_keys(struct jfr_stacks *stacks, struct cursor frames) {
    uint64_t count = jfr_number(&frames);
    if (count > LIMIT_STACK_DEPTH || count > cursor_left(&frames))
        return false;
    vector_reserve(&stacks->keys, count);
    stacks->keys.count = count;
    uint64_t values[MAX_FRAME_FIELDS + 1] = {0}; // the last stands for a field that is absent
    size_t line = MIN(stacks->line, MAX_FRAME_FIELDS);
    size_t type = MIN(stacks->type, MAX_FRAME_FIELDS);
    for (size_t i = 0; i < count; i++) {
        jfr_numbers(&frames, frames.end, values, stacks->frame_type->fields.count);
        stacks->keys.items[i] =
            (struct frame_key){values[stacks->method], (uint32_t)values[line], (uint32_t)values[type]};
    }
    return !frames.failed;
}

static stack_id push_keys(struct jfr_chunk *chunk, stack_id stack) {
    struct jfr_stacks *stacks = chunk->stacks;
    // The hash is of the path and not of the caller's id, so that no look need wait for the one before.
    uint64_t hash = stack;
    for (size_t i = stacks->keys.count; i-- > 0;) {
        struct frame_key key = stacks->keys.items[i];
        hash = hash_u64(hash + key.method + ((uint64_t)key.line << 40) + ((uint64_t)key.type << 60));
        struct call *call = &stacks->calls[hash & stacks->call_mask];
        if (call->stack == ROOT_STACK || call->caller != stack || memcmp(&call->frame, &key, sizeof key) != 0) {
            uint64_t missing = chunk->missing_constants;
            frame_id frame = frame_of(chunk, key);
            if (chunk->is_cut && missing != chunk->missing_constants)
                return ROOT_STACK;
            *call = (struct call){key, stack, profile_push(chunk->profile, stack, frame)};
        }
        stack = call->stack;
    }
    return stack;
}

static stack_id read_stack(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor record) {
    const struct jfr_field *fields = type->fields.items;
    if (type->fields.count < 2 || fields[0].type->encoding != JFR_BOOLEAN || !fields[1].is_array)
        return ROOT_STACK;
    if (!chunk->stacks)
        chunk->stacks = new_stacks(chunk, fields[1].type);
    bool is_truncated = jfr_read_field(&fields[0], &record) != 0;
    if (chunk->stacks->frame_type != fields[1].type || !read_keys(chunk->stacks, record))
        return ROOT_STACK;
    stack_id root = ROOT_STACK;
    if (is_truncated) {
        struct str name = STR("[truncated: stack depth limit]");
        root = profile_push(chunk->profile, root,
                            profile_add_named_frame(chunk->profile, name, FRAME_OTHER, ROLE_TRUNCATED));
    }
    return push_keys(chunk, root);
}

stack_id jfr_stack(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t key) {
    struct jfr_constant *stack = jfr_find_constant(chunk, field->type, key);
    if (!stack || field->type->cache != JFR_CACHES_STACK)
        return ROOT_STACK;
    if (!stack->cached)
        stack->cached = 1 + read_stack(chunk, field->type, jfr_cursor_at(chunk, stack->offset));
    return stack->cached - 1;
}

void jfr_free_stacks(struct jfr_chunk *chunk) {
    if (!chunk->stacks)
        return;
    vector_free(&chunk->stacks->keys);
    interner_free(&chunk->stacks->frame_keys);
    vector_free(&chunk->stacks->frames);
    free(TAKE(chunk->stacks));
}
