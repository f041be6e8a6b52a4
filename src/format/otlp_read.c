#include "codec/protobuf.h"
#include "format/otlp.h"
#include "format/otlp_dictionary.h"

enum {
    MOST_ATTRIBUTES = 256,
    MOST_SAMPLES = 4 << 20
};

struct sample_type {
    struct str name, unit; // wick's
    uint64_t factor;
};

struct header {
    struct str message;
    struct sample_type sample_type, period_type;
    uint64_t time, duration, period;
};

struct reader {
    struct otlp_dictionary dictionary;
    struct profile *profile;
    VECTOR(struct label) labels; // the resource's, then the profile's, then the sample's
    u64_vector attributes, values, times;
};

static void reader_free(struct reader *reader) {
    otlp_dictionary_free(&reader->dictionary);
    vector_free(&reader->labels);
    vector_free(&reader->attributes);
    vector_free(&reader->values);
    vector_free(&reader->times);
}

static struct error *outcome(const struct reader *reader, const struct cursor *fields) {
    if (fields->failed)
        return error_new("it is not a well-formed OTLP profiles request");
    return reader->dictionary.fault ? error_new("%s", reader->dictionary.fault) : NULL;
}

static void add_label(struct reader *reader, struct label label) {
    if (reader->labels.count == MOST_ATTRIBUTES)
        otlp_fault(&reader->dictionary, "a sample has too many attributes");
    else if (label.value)
        vector_push(&reader->labels, label);
}

static void add_attributes(struct reader *reader, struct cursor *fields, const struct proto_field *field) {
    reader->attributes.count = 0;
    proto_collect_varints(fields, field, &reader->attributes);
    VECTOR_FOR_EACH(index, &reader->attributes)
        add_label(reader, otlp_attribute(&reader->dictionary, *index));
}

// Plain counts of something periodic, as the eBPF profiler sends them, are weighed by the period.
static bool counts_periods(const struct header *header) {
    return str_is(header->sample_type.name, "samples") && str_is(header->sample_type.unit, UNIT_SAMPLES) &&
           header->period && !str_is(header->period_type.unit, UNIT_SAMPLES);
}

static void weigh(const struct header *header, uint64_t value, bool is_one_event, struct sample *sample) {
    amount period = (amount)header->period * header->period_type.factor;
    sample->weight = counts_periods(header) ? value * period : (amount)value * header->sample_type.factor;
    if (str_is(header->sample_type.unit, UNIT_SAMPLES))
        sample->count = value;
    else if (!is_one_event && period > 0 && str_equal(header->sample_type.unit, header->period_type.unit))
        sample->count = MAX(1, pprof_value(sample->weight / period));
    else
        sample->count = 1;
}

static struct error *add_samples(struct reader *reader, const struct header *header, struct sample sample) {
    const u64_vector *values = &reader->values;
    const u64_vector *times = &reader->times;
    if (values->count && times->count && values->count != times->count)
        return error_new("a sample has %zu values but %zu timestamps", values->count, times->count);
    if (reader->profile->samples.count + MAX(values->count, times->count) > MOST_SAMPLES)
        return error_limit("it has more than the limit of %d samples", MOST_SAMPLES);
    for (size_t i = 0; i < MAX(values->count, times->count); i++) {
        uint64_t value = values->count ? values->items[i] : 1;
        uint64_t time = times->count ? times->items[i] : header->time;
        if ((int64_t)value < 0 || (int64_t)time < 0)
            return error_new("a sample's value or time is negative");
        sample.time = time ? (int64_t)time : NO_TIME;
        weigh(header, value, times->count, &sample);
        if (value)
            profile_add_sample(reader->profile, sample);
    }
    return NULL;
}

static struct error *read_sample(struct reader *reader, const struct header *header, kind_id kind, struct str message) {
    size_t inherited = reader->labels.count;
    uint64_t stack = 0;
    bool is_older = false;
    reader->values.count = reader->times.count = 0;
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);) {
        is_older |= field.number == OTLP_SAMPLE_LINK && field.wire == PROTO_BYTES;
        if (field.number == OTLP_SAMPLE_STACK)
            stack = field.value;
        else if (field.number == OTLP_SAMPLE_ATTRIBUTES)
            add_attributes(reader, &fields, &field);
        else if (field.number == OTLP_SAMPLE_VALUES)
            proto_collect_varints(&fields, &field, &reader->values);
        else if (field.number == OTLP_SAMPLE_TIMES)
            proto_collect_fixed64(&fields, &field, &reader->times);
    }
    if (!fields.failed && (is_older || (!reader->values.count && !reader->times.count)))
        return error_new("a sample has no value where opentelemetry-proto v1.10.0 puts it; upgrade an older sender");
    struct sample sample = {.kind = kind};
    sample.labels = profile_add_labels(reader->profile, reader->labels.items, reader->labels.count);
    reader->labels.count = inherited;
    TRY(otlp_stack(&reader->dictionary, stack, &sample.stack));
    TRY(outcome(reader, &fields));
    return add_samples(reader, header, sample);
}

static struct sample_type read_sample_type(struct reader *reader, struct str message) {
    uint64_t fields[OTLP_TYPE_FIELDS];
    if (!proto_read_numbers(message, fields, ARRAY_SIZE(fields)))
        otlp_fault(&reader->dictionary, "a sample type is malformed");
    struct sample_type type = {pprof_kind_name(otlp_item(&reader->dictionary, OTLP_STRINGS, fields[OTLP_TYPE_NAME]))};
    type.unit = pprof_unit_name(otlp_item(&reader->dictionary, OTLP_STRINGS, fields[OTLP_TYPE_UNIT]), &type.factor);
    return type;
}

static struct header read_header(struct reader *reader, struct str message) {
    struct header header = {message, read_sample_type(reader, STR("")), read_sample_type(reader, STR(""))};
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == OTLP_PROFILE_SAMPLE_TYPE)
            header.sample_type = read_sample_type(reader, field.bytes);
        else if (field.number == OTLP_PROFILE_PERIOD_TYPE)
            header.period_type = read_sample_type(reader, field.bytes);
        else if (field.number == OTLP_PROFILE_TIME)
            header.time = field.value;
        else if (field.number == OTLP_PROFILE_DURATION)
            header.duration = field.value;
        else if (field.number == OTLP_PROFILE_PERIOD)
            header.period = field.value;
    }
    if (fields.failed || MAX(header.time, header.duration) > INT64_MAX / 2)
        otlp_fault(&reader->dictionary, "a profile is malformed");
    return header;
}

static struct error *read_profile(struct reader *reader, const struct header *header) {
    size_t inherited = reader->labels.count;
    struct cursor fields = proto_open(header->message);
    for (struct proto_field field; proto_next(&fields, &field);)
        if (field.number == OTLP_PROFILE_ATTRIBUTES)
            add_attributes(reader, &fields, &field);
    TRY(outcome(reader, &fields));
    const struct sample_type *type = counts_periods(header) ? &header->period_type : &header->sample_type;
    kind_id kind = profile_add_kind(reader->profile, type->name, type->unit);
    fields = proto_open(header->message);
    for (struct proto_field field; proto_next(&fields, &field);)
        if (field.number == OTLP_PROFILE_SAMPLE)
            TRY(read_sample(reader, header, kind, field.bytes));
    if (header->time) {
        profile_cover_time(reader->profile, (int64_t)header->time);
        profile_cover_time(reader->profile, (int64_t)(header->time + header->duration));
    }
    reader->labels.count = inherited;
    return NULL;
}

// A pprof file arrives as one profile for each of its sample types, and both its counts and its weights would
// otherwise become the same kind.
static struct error *read_scope(struct reader *reader, struct str message) {
    AUTO_VECTOR VECTOR(struct header) headers = {0};
    CLEANUP(interner_free) struct interner types = {0};
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number != OTLP_GROUP_PART || !field.bytes.length)
            continue;
        vector_push(&headers, read_header(reader, field.bytes));
        interner_add(&types, vector_last(&headers).sample_type.name, NULL);
    }
    TRY(outcome(reader, &fields));
    VECTOR_FOR_EACH(header, &headers)
        if (!counts_periods(header) || !interner_find(&types, header->period_type.name, &(uint32_t){0}))
            TRY(read_profile(reader, header));
    return NULL;
}

static struct error *read_resource_attributes(struct reader *reader, struct str message) {
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);)
        if (field.number == OTLP_RESOURCE_ATTRIBUTE)
            add_label(reader, otlp_key_value(&reader->dictionary, field.bytes));
    return outcome(reader, &fields);
}

static struct error *for_each(struct reader *reader, struct str message, uint32_t number,
                              struct error *(*read)(struct reader *, struct str)) {
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == number && field.wire != PROTO_BYTES)
            cursor_fail(&fields);
        else if (field.number == number)
            TRY(read(reader, field.bytes));
    }
    return outcome(reader, &fields);
}

static struct error *read_resource(struct reader *reader, struct str message) {
    reader->labels.count = 0;
    TRY(for_each(reader, message, OTLP_GROUP_DESCRIPTION, read_resource_attributes));
    return for_each(reader, message, OTLP_GROUP_PART, read_scope);
}

static struct error *read_dictionary(struct reader *reader, struct str message) {
    otlp_dictionary_read(&reader->dictionary, message);
    return NULL;
}

struct error *otlp_decode(struct str request, struct profile *profile) {
    CLEANUP(reader_free) struct reader reader = {{profile, pprof_budget_for(profile, request.length)}, profile};
    TRY(for_each(&reader, request, OTLP_REQUEST_DICTIONARY, read_dictionary));
    TRY(for_each(&reader, request, OTLP_REQUEST_RESOURCE, read_resource));
    profile->has_wall_clock |= profile->start != NO_TIME;
    return profile_validate(profile);
}
