// The interned tables: strings, frames, stacks and kinds.
#include "model/profile.h"

#include "base/hash.h"
#include "base/limits.h"
#include "base/utf8.h"

struct profile *profile_new(unsigned keep) {
    struct profile *profile = xcalloc(1, sizeof(*profile));
    profile->keep = keep;
    profile->default_kind = NO_KIND;
    profile->start = profile->end = NO_TIME;
    interner_add(&profile->strings, STR(""), NULL);
    interner_add(&profile->label_sets, STR(""), NULL);
    profile_add_frame(profile, (struct frame){0});
    vector_push(&profile->stacks, (struct stack_node){0});
    return profile;
}

void profile_free(struct profile *profile) {
    if (!profile)
        return;
    interner_free(&profile->strings);
    interner_free(&profile->label_sets);
    vector_free(&profile->frames);
    vector_free(&profile->stacks);
    vector_free(&profile->kinds);
    vector_free(&profile->samples);
    vector_free(&profile->events);
    vector_free(&profile->fields);
    vector_free(&profile->metadata);
    vector_free(&profile->notes);
    vector_free(&profile->first_sample_of_stack);
    map_free(&profile->event_counts);
    id_index_free(&profile->frame_index);
    id_index_free(&profile->stack_index);
    id_index_free(&profile->sample_index);
    free(profile);
}

string_id profile_add_string(struct profile *profile, struct str text) {
    if (utf8_is_valid(text))
        return interner_add(&profile->strings, text, NULL);
    AUTO_BUFFER struct buffer repaired = {0};
    utf8_repair(&repaired, text);
    return interner_add(&profile->strings, buffer_str(&repaired), NULL);
}

string_id profile_add_text(struct profile *profile, const char *text) {
    return profile_add_string(profile, str_from(text));
}

bool profile_find_text(const struct profile *profile, const char *text, string_id *id) {
    return interner_find(&profile->strings, str_from(text), id);
}

frame_id profile_add_frame(struct profile *profile, struct frame frame) {
    struct id_probe probe = id_index_probe(&profile->frame_index, hash_bytes(&frame, sizeof(frame)));
    frame_id id = 0;
    while (id_probe_next(&probe, &id)) {
        if (memcmp(&profile->frames.items[id], &frame, sizeof(frame)) == 0)
            return id;
    }
    id = (frame_id)profile->frames.count;
    vector_push(&profile->frames, frame);
    id_index_add(&profile->frame_index, &probe, id);
    return id;
}

frame_id profile_add_named_frame(struct profile *profile, struct str name, enum frame_kind kind, enum frame_role role) {
    return profile_add_frame(profile,
                             (struct frame){.name = profile_add_string(profile, name), .kind = kind, .role = role});
}

static uint64_t hash_of_node(struct stack_node node) {
    return hash_u64((uint64_t)node.parent << 32 | node.frame);
}

static void index_new_stacks(struct profile *profile) {
    for (stack_id id = profile->first_unindexed_stack; id < profile->stacks.count; id++) {
        if (profile->stacks.items[id].parent + 1 != id)
            id_index_insert(&profile->stack_index, hash_of_node(profile->stacks.items[id]), id);
    }
    profile->first_unindexed_stack = ROOT_STACK;
}

stack_id profile_push_new(struct profile *profile, stack_id parent, frame_id frame) {
    stack_id next = (stack_id)profile->stacks.count;
    if (profile->first_unindexed_stack == ROOT_STACK)
        profile->first_unindexed_stack = next;
    vector_push(&profile->stacks, (struct stack_node){parent, frame});
    return next;
}

// Stacks that directly follow their parent never enter the index, which keeps it small and spares a cache miss a frame.
stack_id profile_push(struct profile *profile, stack_id parent, frame_id frame) {
    if (profile_is_followed_by(profile, parent, frame))
        return parent + 1;
    if (UNLIKELY(profile->first_unindexed_stack != ROOT_STACK))
        index_new_stacks(profile);
    stack_id next = (stack_id)profile->stacks.count;
    if (parent + 1 != next) {
        struct id_probe probe = id_index_probe(&profile->stack_index, hash_of_node((struct stack_node){parent, frame}));
        for (stack_id id; id_probe_next(&probe, &id);) {
            if (profile->stacks.items[id].parent == parent && profile->stacks.items[id].frame == frame)
                return id;
        }
        id_index_add(&profile->stack_index, &probe, next);
    }
    vector_push(&profile->stacks, (struct stack_node){parent, frame});
    return next;
}

stack_id profile_push_leaf_first(struct profile *profile, stack_id base, const frame_id *frames, size_t count) {
    while (count)
        base = profile_push(profile, base, frames[--count]);
    return base;
}

kind_id profile_add_kind(struct profile *profile, struct str name, struct str unit) {
    struct kind kind = {.name = profile_add_string(profile, name), .unit = profile_add_string(profile, unit)};
    for (kind_id id = 0; id < profile->kinds.count; id++) {
        bool is_same = profile->kinds.items[id].name == kind.name && profile->kinds.items[id].unit == kind.unit;
        if (is_same || id == LIMIT_KINDS)
            return id;
    }
    if (profile->default_kind == NO_KIND)
        profile->default_kind = (kind_id)profile->kinds.count;
    vector_push(&profile->kinds, kind);
    return (kind_id)profile->kinds.count - 1;
}

void profile_stack_frames(const struct profile *profile, stack_id stack, u32_vector *frames) {
    frames->count = 0;
    for (; stack != ROOT_STACK; stack = profile->stacks.items[stack].parent)
        vector_push(frames, profile->stacks.items[stack].frame);
}

void profile_frame_name(const struct profile *profile, const struct frame *frame, bool with_line, struct buffer *out) {
    buffer_add_str(out, profile_string(profile, frame->name));
    if (frame->flags & FRAME_VERBATIM)
        return;
    bool shows_line = with_line && frame->line;
    bool shows_file = frame->file && (shows_line || frame->kind == FRAME_PYTHON || frame->kind == FRAME_JS);
    if (shows_file) {
        buffer_add(out, " (");
        buffer_add_str(out, str_basename(profile_string(profile, frame->file)));
    }
    if (shows_line) {
        buffer_add_char(out, ':');
        buffer_add_decimal(out, frame->line);
    }
    if (shows_file)
        buffer_add_char(out, ')');
}
