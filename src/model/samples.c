// What happened and when: samples, events and their time range.
#include "base/hash.h"
#include "model/profile.h"

void profile_cover_time(struct profile *profile, int64_t time) {
    if (time == NO_TIME)
        return;
    if (profile->start == NO_TIME || time < profile->start)
        profile->start = time;
    if (time > profile->end)
        profile->end = time;
}

// What remembers positions outlives samples that a selection has dropped, so each is checked.
static inline bool add_to(struct profile *profile, size_t position, const struct sample *sample) {
    struct sample *sum = position < profile->samples.count ? &profile->samples.items[position] : NULL;
    if (!sum || sum->stack != sample->stack || sum->labels != sample->labels || sum->kind != sample->kind)
        return false;
    sum->weight += sample->weight;
    sum->count += sample->count;
    if (sample->bytes)
        sum->bytes += sample->bytes;
    return true;
}

// Most stacks have samples of one kind and one set of labels only, which an array finds without hashing.
static void aggregate(struct profile *profile, const struct sample *sample) {
    if (sample->stack >= profile->first_sample_of_stack.count)
        vector_resize(&profile->first_sample_of_stack, (size_t)sample->stack + 1024);
    uint32_t *first = &profile->first_sample_of_stack.items[sample->stack];
    if (!*first) {
        vector_push(&profile->samples, *sample);
        *first = (uint32_t)profile->samples.count;
        return;
    }
    if (add_to(profile, *first - 1, sample))
        return;
    uint64_t hash = hash_u64(((uint64_t)sample->labels << 32 | sample->stack) ^ (uint64_t)sample->kind << 54);
    struct id_probe probe = id_index_probe(&profile->sample_index, hash);
    for (uint32_t position; id_probe_next(&probe, &position);) {
        if (add_to(profile, position, sample))
            return;
    }
    id_index_add(&profile->sample_index, &probe, (uint32_t)profile->samples.count);
    vector_push(&profile->samples, *sample);
}

void profile_add_sample(struct profile *profile, struct sample sample) {
    profile_cover_time(profile, sample.time);
    if (UNLIKELY(sample.stack == ROOT_STACK))
        sample.stack = profile_push(profile, ROOT_STACK,
                                    profile_add_named_frame(profile, STR("[no stack]"), FRAME_OTHER, ROLE_UNNAMED));
    if (!(profile->keep & KEEP_LABELS))
        sample.labels = 0;
    if (profile->keep & KEEP_TIMES) {
        vector_push(&profile->samples, sample);
        return;
    }
    sample.time = NO_TIME;
    aggregate(profile, &sample);
}

void profile_add_sample_at(struct profile *profile, const struct sample *sample) {
    const u32_vector *firsts = &profile->first_sample_of_stack;
    uint32_t first = sample->stack < firsts->count ? firsts->items[sample->stack] : 0;
    if (first && !(profile->keep & KEEP_TIMES) && add_to(profile, first - 1, sample))
        profile_cover_time(profile, sample->time);
    else
        profile_add_sample(profile, *sample);
}

void profile_count_events(struct profile *profile, string_id type, uint64_t count) {
    *map_insert(&profile->event_counts, type, NULL) += count;
}

void profile_add_event(struct profile *profile, struct event event, const struct field *fields, size_t field_count) {
    profile_count_events(profile, event.type, 1);
    profile_cover_time(profile, event.time);
    if (!(profile->keep & KEEP_EVENTS))
        return;
    event.first_field = profile->fields.count;
    event.field_count = (uint32_t)field_count;
    for (size_t i = 0; i < field_count; i++)
        vector_push(&profile->fields, fields[i]);
    vector_push(&profile->events, event);
}

void profile_clear_samples(struct profile *profile) {
    profile->samples.count = profile->events.count = profile->fields.count = 0;
    map_clear(&profile->event_counts);
    id_index_free(&profile->sample_index);
    profile->first_sample_of_stack.count = 0;
    profile->start = profile->end = NO_TIME;
    profile->lost = 0;
}

struct field field_integer(struct profile *profile, const char *key, int64_t value) {
    return (struct field){profile_add_text(profile, key), FIELD_INTEGER, .integer = value};
}

struct field field_real(struct profile *profile, const char *key, double value) {
    return (struct field){profile_add_text(profile, key), FIELD_REAL, .real = value};
}

struct field field_string(struct profile *profile, const char *key, struct str value) {
    struct field field = {profile_add_text(profile, key), FIELD_STRING};
    field.string = profile_add_string(profile, value);
    return field;
}

const struct field *profile_event_field(const struct profile *profile, const struct event *event, const char *key) {
    for (size_t i = 0; i < event->field_count; i++) {
        const struct field *field = &profile->fields.items[event->first_field + i];
        if (str_is(profile_string(profile, field->key), key))
            return field;
    }
    return NULL;
}

bool profile_has_times(const struct profile *profile) {
    VECTOR_FOR_EACH(sample, &profile->samples) {
        if (sample->time != NO_TIME)
            return true;
    }
    return false;
}

struct timed_position {
    int64_t time;
    size_t position;
};

static int compare_timed_positions(const void *left, const void *right) {
    const struct timed_position *a = left;
    const struct timed_position *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->position, b->position);
}

static int64_t time_at(const char *items, size_t size, size_t position) {
    return *(const int64_t *)(items + position * size);
}

// Sorts records that start with their time, and returns where they now are.
static void *sorted_by_time(char *items, size_t count, size_t capacity, size_t size) {
    size_t in_order = 1;
    while (in_order < count && time_at(items, size, in_order - 1) <= time_at(items, size, in_order))
        in_order++;
    if (in_order >= count)
        return items;
    AUTO_FREE struct timed_position *order = xcalloc(count, sizeof(*order));
    for (size_t i = 0; i < count; i++)
        order[i] = (struct timed_position){time_at(items, size, i), i};
    qsort(order, count, sizeof(*order), compare_timed_positions);
    char *sorted = xrealloc(NULL, capacity, size);
    for (size_t i = 0; i < count; i++)
        memcpy(sorted + i * size, items + order[i].position * size, size);
    free(items);
    return sorted;
}

void profile_sort_by_time(struct profile *profile) {
    _Static_assert(offsetof(struct sample, time) == 0 && offsetof(struct event, time) == 0, "time comes first");
    profile->samples.items = sorted_by_time((char *)profile->samples.items, profile->samples.count,
                                            profile->samples.capacity, sizeof(struct sample));
    profile->events.items = sorted_by_time((char *)profile->events.items, profile->events.count,
                                           profile->events.capacity, sizeof(struct event));
}
