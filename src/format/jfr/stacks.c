#include "format/jfr/stacks.h"

#include "base/limits.h"
#include "format/jfr/frames.h"

enum {
    MAX_FRAME_FIELDS = 8,
    CALLS = 1 << 12,
    CACHE_LINE_BYTES = 64,
};

// A call met lately. Most stacks share their root's end with many others, and these few stay in the cache.
struct call {
    stack_id caller;
    frame_id frame;
    stack_id stack;
};

struct jfr_stacks {
    bool knows_chunk;
    const struct jfr_type *frame_type; // NULL if the chunk's StackFrame is not as it should be
    size_t method, line, type;         // where it keeps what a frame needs
    VECTOR(struct jfr_frame_key) keys; // of the stack at hand
    struct jfr_frames frames;
    struct call calls[CALLS];
};

static void start_chunk(struct jfr_stacks *stacks, const struct jfr_chunk *chunk, const struct jfr_type *frame_type) {
    stacks->knows_chunk = true;
    stacks->method = jfr_field_index(frame_type, "method");
    stacks->line = jfr_field_index(frame_type, "lineNumber");
    stacks->type = jfr_field_index(frame_type, "type");
    bool is_sound =
        frame_type->is_all_numbers && frame_type->fields.count <= MAX_FRAME_FIELDS && stacks->method != JFR_NO_FIELD;
    stacks->frame_type = is_sound ? frame_type : NULL;
    const struct jfr_field *fields = frame_type->fields.items;
    if (is_sound)
        jfr_frames_start_chunk(&stacks->frames, chunk, &fields[stacks->method],
                               stacks->type == JFR_NO_FIELD ? NULL : &fields[stacks->type]);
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
            (struct jfr_frame_key){values[stacks->method], (uint32_t)values[line], (uint32_t)values[type]};
    }
    return !frames.failed;
}

static stack_id push_keys(struct jfr_chunk *chunk, stack_id stack) {
    struct jfr_stacks *stacks = chunk->stacks;
    uint64_t missing = chunk->missing_constants;
    for (size_t i = stacks->keys.count; i-- > 0;) {
        frame_id frame = jfr_frame(&stacks->frames, chunk, stacks->keys.items[i]);
        if (chunk->is_cut && missing != chunk->missing_constants)
            return ROOT_STACK;
        struct call *call = &stacks->calls[hash_u64((uint64_t)stack << 32 | frame) % CALLS];
        if (call->caller != stack || call->frame != frame)
            *call = (struct call){stack, frame, profile_push(chunk->profile, stack, frame)};
        stack = call->stack;
    }
    return stack;
}

static stack_id read_stack(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor record) {
    const struct jfr_field *fields = type->fields.items;
    if (type->fields.count < 2 || fields[0].type->encoding != JFR_BOOLEAN || !fields[1].is_array)
        return ROOT_STACK;
    if (!chunk->stacks->knows_chunk)
        start_chunk(chunk->stacks, chunk, fields[1].type);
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

void jfr_prefetch_stack(const struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t key) {
    const struct jfr_constant *stack = jfr_pool_find(&field->type->pool, key);
    if (!stack || stack->cached)
        return;
    __builtin_prefetch(chunk->bytes.start + stack->offset);
    __builtin_prefetch(chunk->bytes.start + MIN(stack->offset + CACHE_LINE_BYTES, cursor_left(&chunk->bytes)));
}

struct jfr_stacks *jfr_stacks_new(void) {
    return xcalloc(1, sizeof(struct jfr_stacks));
}

void jfr_stacks_end_chunk(struct jfr_stacks *stacks) {
    stacks->knows_chunk = false;
}

void jfr_stacks_free(struct jfr_stacks *stacks) {
    vector_free(&stacks->keys);
    jfr_frames_free(&stacks->frames);
    free(stacks);
}
