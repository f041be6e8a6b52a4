// Finds and reads pprof; pprof_write.c writes it.
#include "format/pprof.h"

#include <inttypes.h>

#include "base/limits.h"
#include "codec/compress.h"
#include "codec/protobuf.h"
#include "codec/regex.h"
#include "format/pprof_columns.h"
#include "format/pprof_terms.h"

enum {
    GZIP_LEVEL = 4,
    FIELDS_TO_BE_SURE = 3
};

struct reader {
    struct profile *profile;
    struct pprof_tables tables;
    pprof_kinds kinds;
    bool *is_dropped; // by frame_id; NULL unless the file has drop_frames
    struct pprof_budget budget;
    uint64_t negative_values;
    // Of the sample being read.
    u64_vector locations, values;
    u32_vector frames;
    VECTOR(struct label) labels;
    int64_t time;
};

static void reader_free(struct reader *reader) {
    pprof_tables_free(&reader->tables);
    vector_free(&reader->kinds);
    free(reader->is_dropped);
    vector_free(&reader->locations);
    vector_free(&reader->values);
    vector_free(&reader->frames);
    vector_free(&reader->labels);
}

static bool is_value_type(struct str message) {
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);)
        if (field.wire != PROTO_VARINT || field.number > PPROF_TYPE_FIELDS)
            return false;
    return !fields.failed;
}

static bool is_plausible(const struct proto_field *field) {
    if (field->number == PPROF_SAMPLE_TYPE || field->number == PPROF_PERIOD_TYPE)
        return field->wire == PROTO_BYTES && is_value_type(field->bytes);
    if (field->number < PPROF_STRING)
        return field->wire == PROTO_BYTES && proto_read_numbers(field->bytes, &(uint64_t){0}, 1);
    if (field->number == PPROF_STRING)
        return field->wire == PROTO_BYTES;
    return field->number >= PPROF_COMMENT || field->wire == PROTO_VARINT;
}

// There is no magic number. Text can pass for strings and numbers, but hardly for several nested messages.
static enum confidence pprof_detect(struct str head) {
    struct cursor fields = proto_open(head);
    size_t telling = 0;
    for (struct proto_field field; telling < FIELDS_TO_BE_SURE && proto_next(&fields, &field);) {
        if (!is_plausible(&field) || (field.number >= PPROF_FIELDS && !telling))
            return DETECT_NO;
        bool is_message = field.number < PPROF_STRING || field.number == PPROF_PERIOD_TYPE;
        telling += is_message ? field.bytes.length > 0 : field.number == PPROF_STRING && !field.bytes.length;
    }
    if (telling == FIELDS_TO_BE_SURE)
        return DETECT_CERTAIN;
    return telling ? DETECT_MAYBE : DETECT_NO;
}

static struct error *compile_field(struct reader *reader, enum pprof_profile_field field, struct regex **regex) {
    struct str pattern = pprof_string(&reader->tables, reader->tables.numbers[field]);
    struct error *error = pattern.length ? regex_compile(pattern, true, regex) : NULL;
    if (error)
        error->kind = ERROR_FAILURE;
    return error_wrap(error, "its list of frames to drop");
}

// A file may name functions, such as an allocator's, that are to be left out together with what they call.
static struct error *find_dropped_frames(struct reader *reader) {
    struct regex *drop = NULL;
    struct regex *keep = NULL;
    struct error *error =
        error_first(compile_field(reader, PPROF_DROP_FRAMES, &drop), compile_field(reader, PPROF_KEEP_FRAMES, &keep));
    if (drop && !error) {
        reader->is_dropped = xcalloc(reader->profile->frames.count, sizeof(bool));
        VECTOR_FOR_EACH(frame, &reader->tables.frames) {
            struct str name = profile_string(reader->profile, reader->profile->frames.items[*frame].name);
            reader->is_dropped[*frame] = regex_matches(drop, name) && !(keep && regex_matches(keep, name));
        }
    }
    regex_free(drop);
    regex_free(keep);
    return error;
}

// How many frames to leave out at the leaf. Dropped frames at the very root stay, or nothing would be left.
static size_t count_dropped(const struct reader *reader) {
    size_t left = reader->is_dropped ? reader->frames.count : 0;
    while (left && reader->is_dropped[reader->frames.items[left - 1]])
        left--;
    while (left && !reader->is_dropped[reader->frames.items[left - 1]])
        left--;
    return left;
}

static struct error *build_stack(struct reader *reader, stack_id *stack) {
    reader->frames.count = 0;
    VECTOR_FOR_EACH(id, &reader->locations) {
        const struct pprof_location *location = pprof_location(&reader->tables, *id);
        if (!location)
            return error_new("location %" PRIu64 " is used but not defined; the file may be cut short", *id);
        for (size_t i = 0; i < location->frame_count; i++)
            vector_push(&reader->frames, reader->tables.frames.items[location->first_frame + i]);
        if (reader->frames.count > LIMIT_STACK_DEPTH)
            break;
    }
    size_t dropped = reader->frames.count > LIMIT_STACK_DEPTH ? 0 : count_dropped(reader);
    const frame_id *kept = dropped ? reader->frames.items + dropped : reader->frames.items;
    reader->budget.frames_left -= MIN(dropped, reader->budget.frames_left);
    return pprof_add_stack(reader->profile, &reader->budget, kept, reader->frames.count - dropped, stack);
}

static bool read_label(struct reader *reader, struct str message) {
    uint64_t fields[PPROF_LABEL_FIELDS];
    if (!proto_read_numbers(message, fields, ARRAY_SIZE(fields)))
        return false;
    struct str key = pprof_string(&reader->tables, fields[PPROF_LABEL_KEY]);
    struct str text = pprof_string(&reader->tables, fields[PPROF_LABEL_TEXT]);
    int64_t number = (int64_t)fields[PPROF_LABEL_NUMBER];
    if (!text.length && str_is(key, "end_timestamp_ns")) { // Datadog's profilers
        reader->time = number;
        return true;
    }
    // Go's "bytes" is the size of each object, which says nothing of who allocated it.
    if (!(reader->profile->keep & KEEP_LABELS) || (!text.length && str_is(key, "bytes")))
        return true;
    AUTO_FREE char *digits = text.length ? NULL : xasprintf("%" PRId64, number);
    struct label label = {.key = profile_add_string(reader->profile, key)};
    label.value = profile_add_string(reader->profile, digits ? str_from(digits) : text);
    vector_push(&reader->labels, label);
    return true;
}

static void add_values(struct reader *reader, const struct pprof_kind *kind, struct sample sample) {
    const uint64_t *values = reader->values.items;
    uint64_t weight = values[kind->weight_column];
    if (kind->count_column != NO_COLUMN)
        sample.count = kind->shares_counter && !weight ? 0 : values[kind->count_column];
    else if (weight)
        sample.count = kind->period ? MAX(1, pprof_value((amount)weight / kind->period)) : 1;
    if ((int64_t)weight < 0 || (int64_t)sample.count < 0) {
        reader->negative_values++;
        return;
    }
    sample.kind = kind->kind;
    sample.weight = (amount)weight * kind->factor;
    sample.bytes = kind->bytes_column == NO_COLUMN ? 0 : values[kind->bytes_column];
    if (weight || sample.count)
        profile_add_sample(reader->profile, sample);
}

static struct error *read_sample(struct reader *reader, struct str message) {
    reader->locations.count = reader->values.count = reader->labels.count = 0;
    reader->time = NO_TIME;
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == PPROF_SAMPLE_LOCATIONS)
            proto_collect_varints(&fields, &field, &reader->locations);
        else if (field.number == PPROF_SAMPLE_VALUES)
            proto_collect_varints(&fields, &field, &reader->values);
        else if (field.number == PPROF_SAMPLE_LABEL && !read_label(reader, field.bytes))
            cursor_fail(&fields);
    }
    if (fields.failed)
        return error_new("a sample is malformed");
    if (reader->values.count != reader->tables.sample_types.count)
        return error_new("a sample has %zu values, but there are %zu sample types", reader->values.count,
                         reader->tables.sample_types.count);
    struct sample sample = {.time = reader->time};
    TRY(build_stack(reader, &sample.stack));
    sample.labels = profile_add_labels(reader->profile, reader->labels.items, reader->labels.count);
    VECTOR_FOR_EACH(kind, &reader->kinds)
        add_values(reader, kind, sample);
    return NULL;
}

static void read_time_range(const struct pprof_tables *tables, struct profile *profile) {
    uint64_t start = tables->numbers[PPROF_TIME];
    uint64_t duration = tables->numbers[PPROF_DURATION];
    if ((!start && !duration) || MAX(start, duration) > INT64_MAX / 2)
        return;
    profile->has_wall_clock |= start != 0;
    profile_cover_time(profile, (int64_t)start);
    profile_cover_time(profile, (int64_t)(start + duration));
}

// Samples name their frames through tables that are written after them, so the start of a file is of no use alone.
static struct error *cut_file_error(void) {
    return error_new("the file is cut short, and pprof keeps its names at the end, so no part of it can be read; "
                     "copy or record it again");
}

static struct error *pprof_read(struct input *input, const struct read_options *options, struct profile *profile) {
    struct str message;
    TRY(input_read_all(input, &message));
    CLEANUP(reader_free)
    struct reader reader = {.profile = profile, .budget = pprof_budget_for(profile, message.length)};
    struct error *error = pprof_tables_read(&reader.tables, message, profile);
    if (error)
        return error_first(input->ended_early ? cut_file_error() : NULL, error);
    TRY(pprof_choose_kinds(&reader.tables, options->kind, profile, &reader.kinds));
    TRY(find_dropped_frames(&reader));
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);)
        if (field.number == PPROF_SAMPLE)
            TRY(read_sample(&reader, field.bytes));
    if (reader.tables.has_bad_string)
        return input->ended_early ? cut_file_error()
                                  : error_new("a name is missing from the string table; the file may be cut short");
    if (reader.negative_values)
        input_warn(input, "left out %" PRIu64 " negative values; to compare two profiles, give both to `wick diff`",
                   reader.negative_values);
    read_time_range(&reader.tables, profile);
    return NULL;
}

static struct error *pprof_write(const struct profile *profile, const struct write_options *options,
                                 struct buffer *out) {
    AUTO_BUFFER struct buffer message = {0};
    pprof_encode(profile, &(struct pprof_encoding){.measure = options->measure, .has_labels = true}, &message);
    gzip_compress(buffer_str(&message), GZIP_LEVEL, out);
    return NULL;
}

const struct format format_pprof = {
    .name = "pprof",
    .description = "Go's and Google's profile.proto",
    .extension = ".pb.gz",
    .writer_needs = KEEP_LABELS,
    .detect = pprof_detect,
    .read = pprof_read,
    .write = pprof_write,
};
