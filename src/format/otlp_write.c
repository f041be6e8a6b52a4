#include "base/hash.h"
#include "codec/protobuf.h"
#include "format/otlp.h"
#include "format/otlp_schema.h"
#include "format/pprof_terms.h"

// A sample, with what it is grouped by.
struct placed_sample {
    uint32_t resource;
    const struct sample *sample;
};

struct writer {
    const struct profile *profile;
    struct buffer *out;
    uint64_t seed;
    struct interner tables[OTLP_TABLES]; // of encoded items, so that equal ones share an index
    struct interner resources;
    struct map locations, stacks; // from the profile's ids
};

static uint64_t add_item(struct writer *writer, enum otlp_table table, struct str item) {
    return interner_add(&writer->tables[table], item, NULL);
}

static uint64_t add_string(struct writer *writer, string_id id) {
    return add_item(writer, OTLP_STRINGS, profile_string(writer->profile, id));
}

static void add_value(struct buffer *out, struct str text, bool is_integer) {
    int64_t number = 0;
    size_t start = proto_begin(out, OTLP_ATTRIBUTE_VALUE);
    if (is_integer && str_to_i64(text, &number) && number)
        proto_add_varint(out, OTLP_VALUE_INTEGER, (uint64_t)number);
    else
        proto_add_bytes(out, OTLP_VALUE_TEXT, text);
    proto_end(out, start);
}

static uint64_t add_attribute(struct writer *writer, const char *key, struct str value, bool is_integer) {
    AUTO_BUFFER struct buffer item = {0};
    proto_add_varint(&item, OTLP_ATTRIBUTE_KEY, add_item(writer, OTLP_STRINGS, str_from(key)));
    add_value(&item, value, is_integer);
    return add_item(writer, OTLP_ATTRIBUTES, buffer_str(&item));
}

static uint64_t add_location(struct writer *writer, const struct frame *frame) {
    AUTO_BUFFER struct buffer part = {0};
    AUTO_BUFFER struct buffer item = {0};
    proto_add_varint(&part, OTLP_MAPPING_FILE, add_string(writer, frame->module));
    proto_add_varint(&item, OTLP_LOCATION_MAPPING, add_item(writer, OTLP_MAPPINGS, buffer_str(&part)));
    part.length = 0;
    proto_add_varint(&part, OTLP_FUNCTION_NAME, add_string(writer, frame->name));
    proto_add_varint(&part, OTLP_FUNCTION_FILE, add_string(writer, frame->file));
    size_t start = proto_begin(&item, OTLP_LOCATION_LINE);
    proto_add_varint(&item, OTLP_LINE_FUNCTION, add_item(writer, OTLP_FUNCTIONS, buffer_str(&part)));
    proto_add_varint(&item, OTLP_LINE_NUMBER, frame->line);
    proto_end(&item, start);
    const char *type = otlp_frame_types[frame->kind];
    if (type) {
        start = proto_begin(&item, OTLP_LOCATION_ATTRIBUTES);
        buffer_add_varint(&item, add_attribute(writer, OTLP_FRAME_TYPE, str_from(type), false));
        proto_end(&item, start);
    }
    return add_item(writer, OTLP_LOCATIONS, buffer_str(&item));
}

static uint64_t add_stack(struct writer *writer, stack_id stack) {
    uint64_t *index = map_insert(&writer->stacks, stack, NULL);
    if (*index || stack == ROOT_STACK)
        return *index;
    AUTO_BUFFER struct buffer item = {0};
    size_t start = proto_begin(&item, OTLP_STACK_LOCATIONS);
    for (; stack != ROOT_STACK; stack = writer->profile->stacks.items[stack].parent) {
        uint64_t *location = map_insert(&writer->locations, writer->profile->stacks.items[stack].frame, NULL);
        if (!*location)
            *location = add_location(writer, profile_leaf(writer->profile, stack));
        buffer_add_varint(&item, *location);
    }
    proto_end(&item, start);
    *index = add_item(writer, OTLP_STACKS, buffer_str(&item));
    return *index;
}

static struct otlp_label_name name_of(const char *key) {
    for (const struct otlp_label_name *name = otlp_label_names; name->label; name++)
        if (strcmp(name->label, key) == 0)
            return *name;
    return (struct otlp_label_name){key, key};
}

static uint32_t add_resource(struct writer *writer, labels_id set) {
    AUTO_BUFFER struct buffer resource = {0};
    for (const struct otlp_label_name *name = otlp_label_names; name->label; name++) {
        const char *value = profile_label_text(writer->profile, set, name->label);
        if (!name->is_resource || !*value)
            continue;
        size_t start = proto_begin(&resource, OTLP_RESOURCE_ATTRIBUTE);
        proto_add_bytes(&resource, OTLP_ATTRIBUTE_KEY, str_from(name->attribute));
        add_value(&resource, str_from(value), false);
        proto_end(&resource, start);
    }
    return interner_add(&writer->resources, buffer_str(&resource), NULL);
}

static void add_sample_attributes(struct writer *writer, labels_id set) {
    size_t count = 0;
    const struct label *labels = profile_labels(writer->profile, set, &count);
    size_t start = proto_begin(writer->out, OTLP_SAMPLE_ATTRIBUTES);
    for (size_t i = 0; i < count; i++) {
        struct otlp_label_name name = name_of(profile_text(writer->profile, labels[i].key));
        struct str value = profile_string(writer->profile, labels[i].value);
        if (!name.is_resource)
            buffer_add_varint(writer->out, add_attribute(writer, name.attribute, value, name.is_integer));
    }
    proto_end(writer->out, start);
}

enum grouping {
    SAME_RESOURCE,
    SAME_KIND,
    SAME_STACK
};

static int compare_to_depth(const struct placed_sample *a, const struct placed_sample *b, enum grouping depth) {
    if (a->resource != b->resource || depth == SAME_RESOURCE)
        return COMPARE(a->resource, b->resource);
    if (a->sample->kind != b->sample->kind || depth == SAME_KIND)
        return COMPARE(a->sample->kind, b->sample->kind);
    if (a->sample->labels != b->sample->labels)
        return COMPARE(a->sample->labels, b->sample->labels);
    return COMPARE(a->sample->stack, b->sample->stack);
}

static int compare_placed(const void *left, const void *right) {
    const struct placed_sample *a = left;
    const struct placed_sample *b = right;
    int order = compare_to_depth(a, b, SAME_STACK);
    return order ? order : COMPARE(a->sample, b->sample);
}

typedef void group_writer(struct writer *writer, const struct placed_sample *group, size_t count);

// Writes each run of like samples as one message.
static void add_groups(struct writer *writer, const struct placed_sample *samples, size_t count, enum grouping depth,
                       uint32_t field, group_writer *write) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_to_depth(&samples[first], &samples[end], depth) == 0)
            end++;
        size_t start = proto_begin(writer->out, field);
        write(writer, samples + first, end - first);
        proto_end(writer->out, start);
    }
}

static void write_sample(struct writer *writer, const struct placed_sample *group, size_t count) {
    struct buffer *out = writer->out;
    proto_add_varint(out, OTLP_SAMPLE_STACK, add_stack(writer, group->sample->stack));
    add_sample_attributes(writer, group->sample->labels);
    bool all_have_times = writer->profile->has_wall_clock;
    size_t start = proto_begin(out, OTLP_SAMPLE_VALUES);
    for (size_t i = 0; i < count; i++) {
        buffer_add_varint(out, pprof_value(group[i].sample->weight));
        all_have_times &= group[i].sample->time != NO_TIME;
    }
    proto_end(out, start);
    if (!all_have_times)
        return;
    start = proto_begin(out, OTLP_SAMPLE_TIMES);
    for (size_t i = 0; i < count; i++)
        buffer_add_number(out, (uint64_t)group[i].sample->time, sizeof(uint64_t));
    proto_end(out, start);
}

static void add_value_type(struct writer *writer, uint32_t field, const char *name, const char *unit) {
    size_t start = proto_begin(writer->out, field);
    proto_add_varint(writer->out, OTLP_TYPE_NAME, add_item(writer, OTLP_STRINGS, str_from(name)));
    proto_add_varint(writer->out, OTLP_TYPE_UNIT, add_item(writer, OTLP_STRINGS, str_from(unit)));
    proto_end(writer->out, start);
}

static uint64_t mean_weight(const struct placed_sample *group, size_t count) {
    amount weight = 0;
    amount samples = 0;
    for (size_t i = 0; i < count; i++) {
        weight += group[i].sample->weight;
        samples += group[i].sample->count;
    }
    return samples > 0 ? pprof_value(weight / samples) : 0;
}

static void write_profile(struct writer *writer, const struct placed_sample *group, size_t count) {
    const struct profile *profile = writer->profile;
    struct kind kind = profile->kinds.items[group->sample->kind];
    struct pprof_terms terms = pprof_terms_of(profile_text(profile, kind.name), profile_text(profile, kind.unit));
    add_value_type(writer, OTLP_PROFILE_SAMPLE_TYPE, terms.measure, terms.unit);
    add_groups(writer, group, count, SAME_STACK, OTLP_PROFILE_SAMPLE, write_sample);
    if (profile->has_wall_clock && profile->start != NO_TIME) {
        proto_add_fixed64(writer->out, OTLP_PROFILE_TIME, (uint64_t)profile->start);
        // The range excludes its end.
        proto_add_varint(writer->out, OTLP_PROFILE_DURATION, (uint64_t)(profile->end - profile->start) + 1);
    }
    add_value_type(writer, OTLP_PROFILE_PERIOD_TYPE, terms.period_type, terms.period_unit);
    bool is_a_weight = strcmp(terms.period_unit, terms.unit) == 0;
    proto_add_varint(writer->out, OTLP_PROFILE_PERIOD, is_a_weight ? mean_weight(group, count) : 1);
    const uint64_t identity[] = {writer->seed, group->resource, group->sample->kind};
    struct hash128 id = hash128_bytes(identity, sizeof(identity));
    proto_add_bytes(writer->out, OTLP_PROFILE_ID, BYTES_OF(id));
}

static void write_resource(struct writer *writer, const struct placed_sample *group, size_t count) {
    struct buffer *out = writer->out;
    proto_add_bytes(out, OTLP_GROUP_DESCRIPTION, interner_get(&writer->resources, group->resource));
    size_t scope = proto_begin(out, OTLP_GROUP_PART);
    size_t description = proto_begin(out, OTLP_GROUP_DESCRIPTION);
    proto_add_bytes(out, OTLP_SCOPE_NAME, STR("wick"));
    proto_add_bytes(out, OTLP_SCOPE_VERSION, STR(WICK_VERSION));
    proto_end(out, description);
    add_groups(writer, group, count, SAME_KIND, OTLP_GROUP_PART, write_profile);
    proto_end(out, scope);
}

void otlp_encode(const struct profile *profile, uint64_t seed, struct buffer *out) {
    struct writer writer = {profile, out, seed};
    for (enum otlp_table table = OTLP_MAPPINGS; table < OTLP_TABLES; table++)
        add_item(&writer, table, STR(""));
    CLEANUP(map_free) struct map resources = {0};
    AUTO_VECTOR VECTOR(struct placed_sample) samples = {0};
    VECTOR_FOR_EACH(sample, &profile->samples) {
        bool added = false;
        uint64_t *resource = map_insert(&resources, sample->labels, &added);
        if (added)
            *resource = add_resource(&writer, sample->labels);
        vector_push(&samples, (struct placed_sample){(uint32_t)*resource, sample});
    }
    vector_sort(&samples, compare_placed);
    add_groups(&writer, samples.items, samples.count, SAME_RESOURCE, OTLP_REQUEST_RESOURCE, write_resource);
    size_t start = proto_begin(out, OTLP_REQUEST_DICTIONARY);
    for (enum otlp_table table = OTLP_MAPPINGS; table < OTLP_TABLES; table++) {
        VECTOR_FOR_EACH(item, &writer.tables[table].entries)
            proto_add_bytes(out, table, *item);
        interner_free(&writer.tables[table]);
    }
    proto_end(out, start);
    interner_free(&writer.resources);
    map_free(&writer.locations);
    map_free(&writer.stacks);
}
