// --focus, --ignore, --hide and --group-by, and turning stacks over.
#include "analyze/select.h"
#include "codec/regex.h"

// Sets `matches[frame]` for each frame that one of the patterns finds, in its name with or without file and line.
static struct error *match_frames(const struct profile *profile, const char *pattern, bool with_line, bool *matches) {
    CLEANUP(regex_cleanup) struct regex *regex = NULL;
    TRY(regex_compile(str_from(pattern), false, &regex));
    AUTO_BUFFER struct buffer name = {0};
    for (frame_id id = 1; id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        name.length = 0;
        profile_frame_name(profile, frame, with_line, &name);
        struct str bare = profile_string(profile, frame->name);
        if (frame->mark)
            buffer_printf(&name, "_[%c]", (char)frame->mark);
        matches[id] |=
            regex_matches(regex, bare) || (name.length != bare.length && regex_matches(regex, buffer_str(&name)));
    }
    return NULL;
}

// Keeps the samples whose stacks have, or have not, a frame that matches.
static struct error *filter(struct profile *profile, const char *pattern, bool with_line, bool keep_matching) {
    AUTO_FREE bool *frame_matches = xcalloc(profile->frames.count, sizeof(bool));
    TRY(match_frames(profile, pattern, with_line, frame_matches));
    AUTO_FREE bool *stack_matches = xcalloc(profile->stacks.count, sizeof(bool));
    for (stack_id id = 1; id < profile->stacks.count; id++)
        stack_matches[id] =
            stack_matches[profile->stacks.items[id].parent] || frame_matches[profile->stacks.items[id].frame];
    size_t kept = 0;
    VECTOR_FOR_EACH(sample, &profile->samples) {
        if (stack_matches[sample->stack] == keep_matching)
            profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;
    return NULL;
}

static struct error *hide(struct profile *profile, const text_vector *patterns, bool with_line) {
    AUTO_FREE bool *is_hidden = xcalloc(profile->frames.count, sizeof(bool));
    VECTOR_FOR_EACH(pattern, patterns)
        TRY(match_frames(profile, *pattern, with_line, is_hidden));
    size_t count = profile->stacks.count;
    AUTO_FREE stack_id *shortened = xcalloc(count, sizeof(stack_id));
    for (stack_id id = 1; id < count; id++) {
        struct stack_node node = profile->stacks.items[id];
        shortened[id] =
            is_hidden[node.frame] ? shortened[node.parent] : profile_push(profile, shortened[node.parent], node.frame);
    }
    // A stack that loses every frame keeps its value under a frame that says so.
    frame_id all_hidden = profile_add_named_frame(profile, STR("[hidden]"), FRAME_OTHER, ROLE_CODE);
    VECTOR_FOR_EACH(sample, &profile->samples)
        sample->stack =
            shortened[sample->stack] ? shortened[sample->stack] : profile_push(profile, ROOT_STACK, all_hidden);
    return NULL;
}

// `stack` again, on top of `root`. `known` remembers (root, stack) pairs, so shared callers are rebuilt once.
static stack_id reroot(struct profile *profile, stack_id root, stack_id stack, struct map *known, u32_vector *path) {
    stack_id result = root;
    for (; stack != ROOT_STACK; stack = profile->stacks.items[stack].parent) {
        const uint64_t *found = map_find(known, (uint64_t)root << 32 | stack);
        if (found) {
            result = (stack_id)*found;
            break;
        }
        vector_push(path, stack);
    }
    while (path->count) {
        stack = vector_pop(path);
        struct stack_node node = profile->stacks.items[stack];
        // Grouping by process must not put a process's name under itself.
        bool repeats_root = node.parent == ROOT_STACK && profile_leaf(profile, stack)->role == ROLE_ROOT &&
                            profile_leaf(profile, stack)->name == profile_leaf(profile, root)->name;
        result = repeats_root ? result : profile_push(profile, result, node.frame);
        map_put(known, (uint64_t)root << 32 | stack, result);
    }
    return result;
}

static void group_by(struct profile *profile, const char *key_name) {
    string_id key = profile_add_text(profile, key_name);
    AUTO_FREE char *missing_text = xasprintf("[no %s]", key_name);
    string_id missing = profile_add_text(profile, missing_text);
    CLEANUP(map_free) struct map known = {0};
    AUTO_VECTOR u32_vector path = {0};
    VECTOR_FOR_EACH(sample, &profile->samples) {
        string_id value = profile_label_value(profile, sample->labels, key);
        frame_id frame = profile_add_frame(profile, (struct frame){.name = value ? value : missing, .role = ROLE_ROOT});
        sample->stack = reroot(profile, profile_push(profile, ROOT_STACK, frame), sample->stack, &known, &path);
    }
}

struct error *select_stacks(struct profile *profile, const struct selection *selection) {
    VECTOR_FOR_EACH(pattern, &selection->focus)
        TRY(filter(profile, *pattern, selection->lines, true));
    VECTOR_FOR_EACH(pattern, &selection->ignore)
        TRY(filter(profile, *pattern, selection->lines, false));
    if (selection->hide.count)
        TRY(hide(profile, &selection->hide, selection->lines));
    if (selection->group_by)
        group_by(profile, selection->group_by);
    return NULL;
}

void reverse_stacks(struct profile *profile) {
    AUTO_FREE stack_id *reversed = xcalloc(profile->stacks.count, sizeof(stack_id));
    VECTOR_FOR_EACH(sample, &profile->samples) {
        stack_id *result = &reversed[sample->stack];
        for (stack_id stack = *result ? ROOT_STACK : sample->stack; stack; stack = profile->stacks.items[stack].parent)
            *result = profile_push(profile, *result, profile->stacks.items[stack].frame);
        sample->stack = *result;
    }
}
