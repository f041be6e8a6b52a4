#include "store/upload.h"

#include "base/hash.h"

enum {
    MOST_LABELS = 64,
    LONGEST_LABEL = 4096,
    MOST_KINDS = 64
};
static const int64_t longest_span = 7 * DAY;
// ClickHouse 18 cannot name a later day.
static const int64_t year_2100 = INT64_C(4102444800) * SECOND;

static struct error *check_labels(const struct profile *profile, labels_id set) {
    size_t count = 0;
    const struct label *labels = profile_labels(profile, set, &count);
    if (count > MOST_LABELS)
        return error_new("a sample has %zu labels; the limit is %d", count, MOST_LABELS);
    for (size_t i = 0; i < count; i++) {
        struct str key = profile_string(profile, labels[i].key);
        if (!key.length || key.length + profile_string(profile, labels[i].value).length > LONGEST_LABEL)
            return error_new("a label must have a name, and at most %d bytes in all", LONGEST_LABEL);
    }
    return NULL;
}

static struct error *check(const struct profile *profile) {
    if (profile->start < 0 || profile->end >= year_2100)
        return error_new("its times are not between the years 1970 and 2100");
    if (profile->end - profile->start > longest_span)
        return error_new("it covers more than %s; send it in parts", format_duration((double)longest_span).text);
    if (profile->kinds.count > MOST_KINDS)
        return error_new("it has %zu kinds of sample; the limit is %d", profile->kinds.count, MOST_KINDS);
    amount weight = 0;
    amount count = 0;
    VECTOR_FOR_EACH(sample, &profile->samples) {
        weight += sample->weight;
        count += sample->count;
    }
    return MAX(weight, count) <= (amount)INT64_MAX ? NULL : error_new("its values add up to more than 63 bits hold");
}

// Moves each sample to the start of its slice, and returns the slices' length.
static int64_t cut_into_slices(struct profile *profile) {
    int64_t span = profile->end - profile->start;
    int64_t slices = profile_has_times(profile) ? MAX(1, (span + UPLOAD_SLICE / 2) / UPLOAD_SLICE) : 1;
    int64_t length = span / slices;
    VECTOR_FOR_EACH(sample, &profile->samples) {
        int64_t slice = sample->time == NO_TIME || !length ? 0 : (sample->time - profile->start) / length;
        sample->time = profile->start + MIN(slice, slices - 1) * length;
    }
    return length;
}

static int compare_samples(const void *left, const void *right) {
    const struct sample *a = left;
    const struct sample *b = right;
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->labels != b->labels ? COMPARE(a->labels, b->labels) : COMPARE(a->stack, b->stack);
}

static bool belongs_to(const struct sample *sample, const struct upload_row *row) {
    return row->time == sample->time && row->kind == sample->kind && row->labels == sample->labels;
}

static void add_to_last_row(struct upload *upload, const struct sample *sample) {
    struct upload_row *row = &vector_last(&upload->rows);
    if (!row->entry_count || vector_last(&upload->entries).stack != sample->stack) {
        vector_push(&upload->entries, (struct upload_entry){.stack = sample->stack});
        row->entry_count++;
    }
    struct sums sums = {sample->count, (uint64_t)(sample->weight + 0.5L), sample->bytes};
    sums_add(&vector_last(&upload->entries).sums, sums);
    sums_add(&row->sums, sums);
}

static uint64_t least_period(const struct upload_entry *entries, size_t count) {
    uint64_t period = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        if (entries[i].sums.count)
            period = MIN(period, entries[i].sums.weight / entries[i].sums.count);
    return period == UINT64_MAX ? 0 : period;
}

static void hash_names(struct upload *upload) {
    const struct profile *profile = upload->profile;
    AUTO_FREE uint64_t *strings = xcalloc(profile->strings.entries.count, sizeof(*strings));
    for (string_id id = 0; id < profile->strings.entries.count; id++)
        strings[id] = hash_bytes(profile_text(profile, id), profile_string(profile, id).length);
    VECTOR_FOR_EACH(frame, &profile->frames) {
        const uint64_t parts[] = {strings[frame->name], strings[frame->file], strings[frame->module],
                                  frame->line,          frame->kind,          frame->role,
                                  frame->tier,          frame->flags,         frame->mark};
        vector_push(&upload->frame_hashes, hash_bytes(parts, sizeof(parts)));
    }
    vector_resize(&upload->stack_hashes, profile->stacks.count);
    uint64_t *stacks = upload->stack_hashes.items;
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        const uint64_t parts[] = {stacks[node.parent], upload->frame_hashes.items[node.frame]};
        stacks[id] = hash_bytes(parts, sizeof(parts));
    }
}

struct error *upload_build(struct upload *upload, uint64_t id, struct profile *profile) {
    *upload = (struct upload){.id = id, .profile = profile};
    if (!profile->samples.count)
        return NULL;
    TRY(check(profile));
    int64_t duration = cut_into_slices(profile);
    vector_sort(&profile->samples, compare_samples);
    VECTOR_FOR_EACH(sample, &profile->samples) {
        if (!upload->rows.count || !belongs_to(sample, &vector_last(&upload->rows))) {
            TRY(check_labels(profile, sample->labels));
            vector_push(&upload->rows, (struct upload_row){sample->time, duration, sample->kind, sample->labels,
                                                           .first_entry = upload->entries.count});
        }
        add_to_last_row(upload, sample);
    }
    VECTOR_FOR_EACH(row, &upload->rows)
        row->period = least_period(upload->entries.items + row->first_entry, row->entry_count);
    vector_free(&profile->samples);
    hash_names(upload);
    return NULL;
}

void upload_free(struct upload *upload) {
    profile_free(upload->profile);
    vector_free(&upload->rows);
    vector_free(&upload->entries);
    vector_free(&upload->frame_hashes);
    vector_free(&upload->stack_hashes);
    *upload = (struct upload){0};
}

size_t upload_memory(const struct upload *upload) {
    const struct profile *profile = upload->profile;
    // The tables' indexes and spare room come to about as much again.
    return profile->strings.arena.total + profile->label_sets.arena.total +
           (upload->frame_hashes.count + upload->stack_hashes.count) * sizeof(uint64_t) +
           2 * (profile->strings.entries.count * sizeof(struct str) + profile->frames.count * sizeof(struct frame) +
                profile->stacks.count * sizeof(struct stack_node) + upload->rows.count * sizeof(struct upload_row) +
                upload->entries.count * sizeof(struct upload_entry));
}
