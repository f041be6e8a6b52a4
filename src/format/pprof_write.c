#include "codec/protobuf.h"
#include "format/pprof.h"
#include "format/pprof_schema.h"
#include "format/pprof_terms.h"

// Where a kind's values go. A kind that is not written has no columns.
struct columns {
    size_t first, count;
    bool has_counter, has_bytes;
    amount weight, samples;
};

struct writer {
    const struct profile *profile;
    const struct pprof_encoding *encoding;
    struct buffer *out;
    struct columns *columns; // by kind
    size_t column_count;
    struct interner strings, functions;
    struct map mappings, type_names;
    uint32_t *location_of_frame; // 0 until it is written
    uint32_t location_count;
    struct buffer tables; // mappings, functions and locations, which are met in the middle of a sample
    struct buffer name;
};

static uint64_t string_index(struct writer *writer, struct str text) {
    return interner_add(&writer->strings, text, NULL);
}

static void add_value_type(struct writer *writer, enum pprof_profile_field field, const char *name, const char *unit) {
    size_t start = proto_begin(writer->out, field);
    proto_add_varint(writer->out, PPROF_TYPE_NAME, string_index(writer, str_from(name)));
    proto_add_varint(writer->out, PPROF_TYPE_UNIT, string_index(writer, str_from(unit)));
    proto_end(writer->out, start);
}

// pprof picks a column by its name, so one that is taken gets the kind's name before it. Returns the name's index.
static uint64_t add_column(struct writer *writer, const char *kind, const char *name, const char *unit) {
    AUTO_FREE char *longer = xasprintf("%s_%s", kind, name);
    if (map_find(&writer->type_names, string_index(writer, str_from(name))))
        name = longer;
    uint64_t index = string_index(writer, str_from(name));
    map_put(&writer->type_names, index, 1);
    add_value_type(writer, PPROF_SAMPLE_TYPE, name, unit);
    writer->column_count++;
    return index;
}

static void add_period(struct writer *writer, const struct pprof_terms *terms, const struct columns *columns) {
    add_value_type(writer, PPROF_PERIOD_TYPE, terms->period_type, terms->period_unit);
    bool is_a_weight = strcmp(terms->period_unit, terms->unit) == 0 && columns->samples > 0;
    proto_add_varint(writer->out, PPROF_PERIOD, is_a_weight ? pprof_value(columns->weight / columns->samples) : 1);
}

static void add_kind(struct writer *writer, kind_id kind) {
    struct measure weight = {kind, VALUE_WEIGHT};
    struct pprof_terms terms =
        pprof_terms_of(measure_name(writer->profile, weight), measure_unit(writer->profile, weight));
    // A file must read back as the same kind. Pyroscope, which is sent one kind at a time, is told it by a label.
    if (!writer->encoding->only_that_kind && !str_is(pprof_kind_name(str_from(terms.measure)), terms.kind))
        terms.measure = terms.kind;
    struct columns *columns = &writer->columns[kind];
    columns->first = writer->column_count;
    columns->has_counter = terms.counter != NULL;
    uint64_t counter = terms.counter ? add_column(writer, terms.kind, terms.counter, PPROF_UNIT_COUNT) : 0;
    uint64_t measure = add_column(writer, terms.kind, terms.measure, terms.unit);
    if (columns->has_bytes) {
        AUTO_FREE char *name = xasprintf("%s" PPROF_BYTES_MOVED, terms.kind);
        add_column(writer, terms.kind, name, UNIT_BYTES);
    }
    columns->count = writer->column_count - columns->first;
    if (kind != writer->encoding->measure.kind)
        return;
    add_period(writer, &terms, columns);
    bool counts = counter && writer->encoding->measure.value == VALUE_SAMPLES;
    proto_add_varint(writer->out, PPROF_DEFAULT_SAMPLE_TYPE, counts ? counter : measure);
}

static void add_kinds(struct writer *writer) {
    VECTOR_FOR_EACH(sample, &writer->profile->samples) {
        struct columns *columns = &writer->columns[sample->kind];
        columns->has_bytes |= sample->bytes != 0;
        columns->weight += sample->weight;
        columns->samples += sample->count;
    }
    for (kind_id kind = 0; kind < writer->profile->kinds.count; kind++)
        if (!writer->encoding->only_that_kind || kind == writer->encoding->measure.kind)
            add_kind(writer, kind);
    if (!writer->column_count)
        add_column(writer, "", "samples", PPROF_UNIT_COUNT);
}

static uint64_t mapping_id(struct writer *writer, const struct frame *frame) {
    struct str module = profile_string(writer->profile, frame->module);
    uint64_t name = string_index(writer, frame->kind == FRAME_KERNEL ? STR("[kernel.kallsyms]") : module);
    bool added = false;
    uint64_t *id = map_insert(&writer->mappings, name, &added);
    if (added) {
        *id = writer->mappings.count;
        size_t start = proto_begin(&writer->tables, PPROF_MAPPING);
        proto_add_varint(&writer->tables, PPROF_ID, *id);
        proto_add_varint(&writer->tables, PPROF_MAPPING_FILE, name);
        proto_add_varint(&writer->tables, PPROF_MAPPING_HAS_FUNCTIONS, true); // or pprof looks for the binary
        proto_end(&writer->tables, start);
    }
    return *id;
}

// The system name is left out, which keeps pprof from shortening names that look like C++.
static uint64_t function_id(struct writer *writer, const struct frame *frame) {
    writer->name.length = 0;
    profile_frame_name(writer->profile, frame, false, &writer->name);
    uint64_t names[2] = {string_index(writer, buffer_str(&writer->name))};
    names[1] = string_index(writer, profile_string(writer->profile, frame->file));
    bool added = false;
    uint64_t id = interner_add(&writer->functions, BYTES_OF(names), &added) + 1;
    if (added) {
        size_t start = proto_begin(&writer->tables, PPROF_FUNCTION);
        proto_add_varint(&writer->tables, PPROF_ID, id);
        proto_add_varint(&writer->tables, PPROF_FUNCTION_NAME, names[0]);
        proto_add_varint(&writer->tables, PPROF_FUNCTION_FILE, names[1]);
        proto_end(&writer->tables, start);
    }
    return id;
}

static uint32_t add_location(struct writer *writer, const struct frame *frame) {
    uint64_t mapping = mapping_id(writer, frame);
    uint64_t function = function_id(writer, frame);
    struct buffer *out = &writer->tables;
    size_t location = proto_begin(out, PPROF_LOCATION);
    proto_add_varint(out, PPROF_ID, ++writer->location_count);
    proto_add_varint(out, PPROF_LOCATION_MAPPING, mapping);
    size_t line = proto_begin(out, PPROF_LOCATION_LINE);
    proto_add_varint(out, PPROF_LINE_FUNCTION, function);
    proto_add_varint(out, PPROF_LINE_NUMBER, frame->line);
    proto_end(out, line);
    proto_end(out, location);
    return writer->location_count;
}

static void add_stack(struct writer *writer, stack_id stack) {
    const struct profile *profile = writer->profile;
    size_t start = proto_begin(writer->out, PPROF_SAMPLE_LOCATIONS);
    for (; stack != ROOT_STACK; stack = profile->stacks.items[stack].parent) {
        uint32_t *location = &writer->location_of_frame[profile->stacks.items[stack].frame];
        if (!*location)
            *location = add_location(writer, profile_leaf(profile, stack));
        buffer_add_varint(writer->out, *location);
    }
    proto_end(writer->out, start);
}

static void add_values(struct writer *writer, const struct sample *sample) {
    const struct columns *columns = &writer->columns[sample->kind];
    size_t start = proto_begin(writer->out, PPROF_SAMPLE_VALUES);
    for (size_t i = 0; i < columns->first; i++)
        buffer_add_varint(writer->out, 0);
    if (columns->has_counter)
        buffer_add_varint(writer->out, MIN(sample->count, INT64_MAX));
    buffer_add_varint(writer->out, pprof_value(sample->weight));
    if (columns->has_bytes)
        buffer_add_varint(writer->out, sample->bytes);
    for (size_t i = columns->first + columns->count; i < writer->column_count; i++)
        buffer_add_varint(writer->out, 0);
    proto_end(writer->out, start);
}

static void add_labels(struct writer *writer, labels_id set) {
    size_t count = 0;
    const struct label *labels = profile_labels(writer->profile, set, &count);
    for (size_t i = 0; i < count; i++) {
        size_t start = proto_begin(writer->out, PPROF_SAMPLE_LABEL);
        proto_add_varint(writer->out, PPROF_LABEL_KEY,
                         string_index(writer, profile_string(writer->profile, labels[i].key)));
        proto_add_varint(writer->out, PPROF_LABEL_TEXT,
                         string_index(writer, profile_string(writer->profile, labels[i].value)));
        proto_end(writer->out, start);
    }
}

static void add_samples(struct writer *writer) {
    // Only its samples are used, with the ids of the real profile: it adds up those that differ in time alone.
    AUTO_PROFILE struct profile *sums = profile_new(writer->encoding->has_labels ? KEEP_LABELS : 0);
    VECTOR_FOR_EACH(sample, &writer->profile->samples)
        if (writer->columns[sample->kind].count)
            profile_add_sample(sums, *sample);
    VECTOR_FOR_EACH(sample, &sums->samples) {
        size_t start = proto_begin(writer->out, PPROF_SAMPLE);
        add_stack(writer, sample->stack);
        add_values(writer, sample);
        add_labels(writer, sample->labels);
        proto_end(writer->out, start);
    }
}

static void add_description(struct writer *writer) {
    const struct profile *profile = writer->profile;
    if (profile->start != NO_TIME) {
        proto_add_varint(writer->out, PPROF_TIME, profile->has_wall_clock ? (uint64_t)profile->start : 0);
        proto_add_varint(writer->out, PPROF_DURATION, (uint64_t)(profile->end - profile->start));
    }
    VECTOR_FOR_EACH(note, &profile->notes)
        proto_add_varint(writer->out, PPROF_COMMENT, string_index(writer, profile_string(profile, *note)));
}

void pprof_encode(const struct profile *profile, const struct pprof_encoding *encoding, struct buffer *out) {
    AUTO_FREE struct columns *columns = xcalloc(profile->kinds.count, sizeof(*columns));
    AUTO_FREE uint32_t *locations = xcalloc(profile->frames.count, sizeof(*locations));
    struct writer writer = {profile, encoding, out, columns, .location_of_frame = locations};
    string_index(&writer, STR(""));
    add_kinds(&writer);
    add_description(&writer);
    add_samples(&writer);
    buffer_add_str(out, buffer_str(&writer.tables));
    VECTOR_FOR_EACH(text, &writer.strings.entries)
        proto_add_bytes(out, PPROF_STRING, *text);
    interner_free(&writer.strings);
    interner_free(&writer.functions);
    map_free(&writer.mappings);
    map_free(&writer.type_names);
    buffer_free(&writer.tables);
    buffer_free(&writer.name);
}
