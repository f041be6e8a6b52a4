#include "net/ingest/intake.h"

#include "base/hash.h"

enum {
    DEFAULT_FREQUENCY = 100,
    MOST_UPLOADS = 4096,
    MOST_HINTED_LABELS = 64
};

void intake_free(struct intake *intake) {
    VECTOR_FOR_EACH(upload, &intake->uploads)
        upload_free(upload);
    vector_free(&intake->uploads);
}

struct error *intake_spend(struct intake *intake, size_t bytes) {
    intake->unpacked += bytes;
    if (intake->unpacked <= intake->rules->max_unpacked)
        return NULL;
    return error_limit("the body unpacks to more than %s (--max-unpacked)",
                       format_size((double)intake->rules->max_unpacked).text);
}

struct error *intake_unpack(struct intake *intake, struct str bytes, struct buffer *unpacked) {
    AUTO_INPUT struct input input;
    input_from_memory(&input, bytes, "the body");
    input.is_quiet = true;
    unpacked->length = 0;
    for (struct str piece; (piece = input_peek(&input, 1)).length; input_skip(&input, piece.length)) {
        TRY(intake_spend(intake, piece.length));
        buffer_add_str(unpacked, piece);
    }
    TRY(TAKE(input.error));
    return input.ended_early ? error_new("the compressed data is cut short") : NULL;
}

struct error *intake_read(const struct format *format, struct str bytes, struct profile **profile) {
    AUTO_INPUT struct input input;
    input_from_memory(&input, bytes, "the profile");
    input.is_quiet = true;
    if (input.stream)
        return error_new("the profile is compressed too many times over");
    AUTO_PROFILE struct profile *read = profile_new(KEEP_TIMES | KEEP_LABELS);
    TRY(format_read(format, &input, &(struct read_options){.is_plain_folded = true}, read));
    if (input.warning_count)
        return error_new("the profile is not whole, so none of it was stored: %s", input.first_warning);
    *profile = TAKE(read);
    return NULL;
}

static bool is_dropped(const struct intake_rules *rules, struct str key) {
    VECTOR_FOR_EACH(dropped, &rules->dropped_labels)
        if (str_is(key, *dropped))
            return true;
    return str_starts_with(key, "__") || str_is(key, "span_id") || str_is(key, "trace_id") || str_is(key, "profile_id");
}

static labels_id final_labels(const struct intake_rules *rules, struct profile *profile, const named_labels *hinted,
                              labels_id own) {
    AUTO_VECTOR named_labels all = {0};
    vector_push(&all, (struct named_label){STR("service"), STR("unknown")});
    vector_push(&all, (struct named_label){STR("service"), str_from(profile_label_text(profile, own, "process"))});
    VECTOR_FOR_EACH(label, hinted)
        vector_push(&all, *label);
    size_t count = 0;
    const struct label *labels = profile_labels(profile, own, &count);
    for (size_t i = 0; i < count; i++)
        vector_push(&all, (struct named_label){profile_string(profile, labels[i].key),
                                               profile_string(profile, labels[i].value)});
    AUTO_VECTOR VECTOR(struct label) kept = {0};
    VECTOR_FOR_EACH(label, &all) {
        struct str key = str_is(label->key, "service_name") ? STR("service") : label->key;
        if (label->value.length && !is_dropped(rules, key))
            vector_push(&kept,
                        (struct label){profile_add_string(profile, key), profile_add_string(profile, label->value)});
    }
    return profile_add_labels(profile, kept.items, kept.count);
}

static void settle_labels(const struct intake_rules *rules, struct profile *profile, const named_labels *hinted) {
    CLEANUP(map_free) struct map settled = {0};
    VECTOR_FOR_EACH(sample, &profile->samples) {
        bool added = false;
        uint64_t *labels = map_insert(&settled, sample->labels, &added);
        if (added)
            *labels = final_labels(rules, profile, hinted, sample->labels);
        sample->labels = (labels_id)*labels;
    }
}

static amount period_of(const struct profile *profile, const struct upload_hints *hints) {
    long double frequency = hints->frequency;
    if (frequency <= 0 && !str_to_real(str_from(profile_metadata(profile, "frequency")), &frequency))
        frequency = 0;
    return (amount)(int64_t)(SECOND / (frequency >= 1e-3L ? frequency : DEFAULT_FREQUENCY) + 0.5L);
}

// Bare counts of samples become time, so that they add up with what other profilers send.
static void settle_kind(struct profile *profile, kind_id id, const struct upload_hints *hints) {
    const char *name = profile_text(profile, profile->kinds.items[id].name);
    const char *unit = profile_text(profile, profile->kinds.items[id].unit);
    amount factor = 1;
    bool is_bare = strcmp(unit, UNIT_SAMPLES) == 0 && (strcmp(name, "cpu") == 0 || strcmp(name, "samples") == 0);
    if (is_bare) {
        name = hints->kind ? hints->kind : "cpu";
        unit = hints->unit ? hints->unit : unit;
    } else if (hints->is_block && strcmp(name, "lock") == 0) {
        name = "block";
    }
    if (strcmp(unit, UNIT_SAMPLES) == 0 && (strcmp(name, "cpu") == 0 || strcmp(name, "wall") == 0)) {
        unit = UNIT_NANOSECONDS;
        factor = period_of(profile, hints);
    }
    kind_id settled = profile_add_kind(profile, str_from(name), str_from(unit));
    for (size_t i = 0; settled != id && i < profile->samples.count; i++) {
        struct sample *sample = &profile->samples.items[i];
        if (sample->kind != id)
            continue;
        sample->kind = settled;
        sample->weight *= factor;
        if (is_bare && hints->unit && strcmp(hints->unit, UNIT_SAMPLES) != 0)
            sample->count = 1; // the number was bytes or time
    }
}

static void settle_times(struct profile *profile, const struct upload_hints *hints, int64_t now) {
    if (!hints->start && profile->has_wall_clock && profile->start != NO_TIME)
        return;
    profile->start = hints->start ? hints->start : now;
    profile->end = MAX(profile->start, hints->start ? hints->end : now);
    VECTOR_FOR_EACH(sample, &profile->samples)
        sample->time = NO_TIME;
}

static uint64_t upload_id(uint64_t content, const struct profile *profile, const struct upload_hints *hints) {
    uint64_t id = hash_combine(content, (uint64_t)profile->start);
    VECTOR_FOR_EACH(label, &hints->labels) // added, so that their order does not matter
        id += hash_bytes_seeded(label->value.data, label->value.length, hash_bytes(label->key.data, label->key.length));
    VECTOR_FOR_EACH(kind, &profile->kinds)
        id = hash_bytes_seeded(profile_text(profile, kind->name), profile_string(profile, kind->name).length, id);
    return id;
}

struct error *intake_add(struct intake *intake, uint64_t content, struct profile *profile,
                         const struct upload_hints *hints) {
    AUTO_PROFILE struct profile *owned = profile;
    if (!profile->samples.count)
        return NULL;
    if (intake->uploads.count == MOST_UPLOADS)
        return error_limit("the body has more than the limit of %d profiles", MOST_UPLOADS);
    if (hints->labels.count > MOST_HINTED_LABELS)
        return error_new("a profile has more than the limit of %d labels", MOST_HINTED_LABELS);
    settle_times(profile, hints, intake->now);
    if (profile->end < intake->cutoff)
        return error_new("the profile, of %s, is older than this server keeps (--max-age)",
                         format_timestamp(profile->start).text);
    settle_labels(intake->rules, profile, &hints->labels);
    for (kind_id id = (kind_id)profile->kinds.count; id-- > 0;)
        settle_kind(profile, id, hints);
    vector_resize(&intake->uploads, intake->uploads.count + 1);
    uint64_t id = upload_id(content, profile, hints);
    return upload_build(&vector_last(&intake->uploads), id, TAKE(owned));
}
