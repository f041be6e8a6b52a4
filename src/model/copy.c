#include "model/copy.h"

string_id copy_string(struct copier *copier, string_id id) {
    bool added = false;
    uint64_t *copy = map_insert(&copier->strings, id, &added);
    if (added)
        *copy = interner_add(&copier->to->strings, profile_string(copier->from, id), NULL);
    return (string_id)*copy;
}

frame_id copy_frame(struct copier *copier, frame_id id) {
    bool added = false;
    uint64_t *copy = map_insert(&copier->frames, id, &added);
    if (added) {
        struct frame frame = copier->from->frames.items[id];
        frame.name = copy_string(copier, frame.name);
        frame.file = copy_string(copier, frame.file);
        frame.module = copy_string(copier, frame.module);
        *copy = profile_add_frame(copier->to, frame);
    }
    return (frame_id)*copy;
}

stack_id copy_stack(struct copier *copier, stack_id id) {
    const struct stack_node *nodes = copier->from->stacks.items;
    stack_id copy = ROOT_STACK;
    for (; id != ROOT_STACK; id = nodes[id].parent) {
        copy = (stack_id)map_get(&copier->stacks, id);
        if (copy != ROOT_STACK)
            break;
        vector_push(&copier->path, id);
    }
    while (copier->path.count) {
        id = vector_pop(&copier->path);
        copy = profile_push(copier->to, copy, copy_frame(copier, nodes[id].frame));
        map_put(&copier->stacks, id, copy);
    }
    return copy;
}

labels_id copy_labels(struct copier *copier, labels_id id) {
    bool added = false;
    uint64_t *copy = map_insert(&copier->labels, id, &added);
    if (added) {
        size_t count = 0;
        const struct label *labels = profile_labels(copier->from, id, &count);
        AUTO_FREE struct label *copies = xcalloc(count, sizeof(*copies));
        for (size_t i = 0; i < count; i++) {
            copies[i].key = copy_string(copier, labels[i].key);
            copies[i].value = copy_string(copier, labels[i].value);
        }
        *copy = profile_add_labels(copier->to, copies, count);
    }
    return (labels_id)*copy;
}

kind_id copy_kind(struct copier *copier, kind_id id) {
    struct kind kind = copier->from->kinds.items[id];
    kind_id copy =
        profile_add_kind(copier->to, profile_string(copier->from, kind.name), profile_string(copier->from, kind.unit));
    copier->to->kinds.items[copy].is_estimated |= kind.is_estimated;
    return copy;
}

void copy_event(struct copier *copier, const struct event *event) {
    AUTO_FREE struct field *fields = xcalloc(event->field_count, sizeof(*fields));
    for (size_t i = 0; i < event->field_count; i++) {
        fields[i] = copier->from->fields.items[event->first_field + i];
        fields[i].key = copy_string(copier, fields[i].key);
        if (fields[i].type == FIELD_STRING)
            fields[i].string = copy_string(copier, fields[i].string);
    }
    struct event copy = *event;
    copy.type = copy_string(copier, event->type);
    copy.labels = copy_labels(copier, event->labels);
    copy.stack = copy_stack(copier, event->stack);
    profile_add_event(copier->to, copy, fields, event->field_count);
}

void copy_description(struct copier *copier) {
    const struct profile *from = copier->from;
    struct profile *to = copier->to;
    bool had_default = to->default_kind != NO_KIND;
    for (kind_id id = 0; id < from->kinds.count; id++)
        copy_kind(copier, id);
    if (!had_default && from->default_kind != NO_KIND)
        to->default_kind = copy_kind(copier, from->default_kind);
    VECTOR_FOR_EACH(entry, &from->metadata)
        profile_set_metadata(to, profile_text(from, entry->key), profile_text(from, entry->value));
    VECTOR_FOR_EACH(note, &from->notes)
        profile_add_note(to, profile_text(from, *note));
    profile_cover_time(to, from->start);
    profile_cover_time(to, from->end);
    to->has_wall_clock |= from->has_wall_clock;
    to->lost += from->lost;
}

void copier_free(struct copier *copier) {
    map_free(&copier->strings);
    map_free(&copier->frames);
    map_free(&copier->stacks);
    map_free(&copier->labels);
    vector_free(&copier->path);
}

// Events that `from` has counted without keeping them stay counted.
static void copy_all_events(struct copier *copier) {
    CLEANUP(map_free) struct map kept = {0};
    VECTOR_FOR_EACH(event, &copier->from->events) {
        copy_event(copier, event);
        ++*map_insert(&kept, event->type, NULL);
    }
    MAP_FOR_EACH(entry, &copier->from->event_counts) {
        uint64_t unkept = entry->value - MIN(entry->value, map_get(&kept, entry->key));
        profile_count_events(copier->to, copy_string(copier, (string_id)entry->key), unkept);
    }
}

void profile_merge(struct profile *to, const struct profile *from) {
    CLEANUP(copier_free) struct copier copier = {.from = from, .to = to};
    copy_description(&copier);
    AUTO_FREE kind_id *kinds = xcalloc(from->kinds.count, sizeof(*kinds));
    for (kind_id id = 0; id < from->kinds.count; id++)
        kinds[id] = copy_kind(&copier, id);
    VECTOR_FOR_EACH(sample, &from->samples) {
        struct sample copy = *sample;
        copy.kind = kinds[sample->kind];
        copy.stack = copy_stack(&copier, sample->stack);
        copy.labels = to->keep & KEEP_LABELS ? copy_labels(&copier, sample->labels) : 0;
        profile_add_sample(to, copy);
    }
    copy_all_events(&copier);
}
