#include "format/pprof_tables.h"

#include <inttypes.h>

#include "codec/protobuf.h"
#include "format/pprof_terms.h"

// Messages that are looked up by their id.
struct by_id {
    const char *noun;
    str_vector messages;
    struct map positions;
};

struct parts {
    struct by_id mappings, functions, locations;
};

static void by_id_free(struct by_id *table) {
    vector_free(&table->messages);
    map_free(&table->positions);
}

static void parts_free(struct parts *parts) {
    by_id_free(&parts->mappings);
    by_id_free(&parts->functions);
    by_id_free(&parts->locations);
}

static struct error *by_id_add(struct by_id *table, struct str message) {
    uint64_t fields[PPROF_ID + 1];
    if (!proto_read_numbers(message, fields, ARRAY_SIZE(fields)))
        return error_new("a %s is malformed", table->noun);
    bool added = false;
    *map_insert(&table->positions, fields[PPROF_ID], &added) = table->messages.count;
    if (!added)
        return error_new("two %ss have the id %" PRIu64 "; pprof files cannot be joined with cat", table->noun,
                         fields[PPROF_ID]);
    vector_push(&table->messages, message);
    return NULL;
}

// Leaves all fields zero when there is no such message.
static bool by_id_read(const struct by_id *table, uint64_t id, uint64_t *fields, size_t count) {
    const uint64_t *position = map_find(&table->positions, id);
    return proto_read_numbers(position ? table->messages.items[*position] : STR(""), fields, count) && position;
}

static struct error *sort_field(struct pprof_tables *tables, struct parts *parts, const struct proto_field *field) {
    switch (field->number) {
    case PPROF_SAMPLE_TYPE:
        vector_push(&tables->sample_types, field->bytes);
        return NULL;
    case PPROF_STRING:
        vector_push(&tables->strings, field->bytes);
        return NULL;
    case PPROF_PERIOD_TYPE:
        tables->period_type = field->bytes;
        return NULL;
    case PPROF_MAPPING:
        return by_id_add(&parts->mappings, field->bytes);
    case PPROF_FUNCTION:
        return by_id_add(&parts->functions, field->bytes);
    case PPROF_LOCATION:
        return by_id_add(&parts->locations, field->bytes);
    default:
        if (field->number < PPROF_FIELDS)
            tables->numbers[field->number] = field->value;
        return NULL;
    }
}

struct str pprof_string(struct pprof_tables *tables, uint64_t index) {
    if (index < tables->strings.count)
        return tables->strings.items[index];
    tables->has_bad_string = true;
    return STR("");
}

static struct error *read_line(struct pprof_tables *tables, const struct parts *parts, struct str message,
                               struct pprof_function *function) {
    uint64_t line[PPROF_LINE_FIELDS];
    uint64_t fields[PPROF_FUNCTION_FIELDS];
    if (!proto_read_numbers(message, line, ARRAY_SIZE(line)))
        return error_new("a line is malformed");
    uint64_t id = line[PPROF_LINE_FUNCTION];
    if (!by_id_read(&parts->functions, id, fields, ARRAY_SIZE(fields)) && id)
        return error_new("function %" PRIu64 " is used but not defined", id);
    function->name = pprof_string(tables, fields[PPROF_FUNCTION_NAME]);
    if (!function->name.length)
        function->name = pprof_string(tables, fields[PPROF_FUNCTION_SYSTEM_NAME]);
    function->file = pprof_string(tables, fields[PPROF_FUNCTION_FILE]);
    function->line = line[PPROF_LINE_NUMBER];
    return NULL;
}

static struct error *read_location(struct pprof_tables *tables, const struct parts *parts, struct str message,
                                   str_vector *lines, struct profile *profile) {
    uint64_t numbers[PPROF_LOCATION_LINE] = {0};
    struct cursor fields = proto_open(message);
    lines->count = 0;
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == PPROF_LOCATION_LINE)
            vector_push(lines, field.bytes);
        else if (field.number < ARRAY_SIZE(numbers))
            numbers[field.number] = field.value;
    }
    uint64_t mapping[PPROF_MAPPING_FIELDS];
    by_id_read(&parts->mappings, numbers[PPROF_LOCATION_MAPPING], mapping, ARRAY_SIZE(mapping));
    struct pprof_function function = {
        .name = STR(""),
        .file = STR(""),
        .module = pprof_string(tables, mapping[PPROF_MAPPING_FILE]),
        .offset = numbers[PPROF_LOCATION_ADDRESS] - mapping[PPROF_MAPPING_START] + mapping[PPROF_MAPPING_OFFSET],
    };
    struct pprof_location location = {(uint32_t)tables->frames.count, (uint32_t)MAX(lines->count, 1)};
    for (size_t i = 0; i < location.frame_count; i++) {
        if (lines->count)
            TRY(read_line(tables, parts, lines->items[i], &function));
        function.is_inlined = i + 1 < lines->count;
        vector_push(&tables->frames, pprof_add_frame(profile, function));
    }
    vector_push(&tables->locations, location);
    return NULL;
}

static bool counts_from_one(const struct by_id *table) {
    MAP_FOR_EACH(entry, &table->positions)
        if (entry->key != entry->value + 1)
            return false;
    return true;
}

struct error *pprof_tables_read(struct pprof_tables *tables, struct str message, struct profile *profile) {
    CLEANUP(parts_free) struct parts parts = {{"mapping"}, {"function"}, {"location"}};
    struct cursor fields = proto_open(message);
    size_t whole_bytes = 0;
    for (struct proto_field field; proto_next(&fields, &field); whole_bytes = cursor_offset(&fields))
        TRY(sort_field(tables, &parts, &field));
    if (fields.failed)
        return error_new("the pprof data is cut short or malformed at byte %zu; its names come last, so no part of it "
                         "can be read",
                         whole_bytes);
    if (!tables->strings.count || !tables->sample_types.count)
        return error_new("the pprof data has no %s; it may be cut short",
                         tables->strings.count ? "sample type" : "string table");
    AUTO_VECTOR str_vector lines = {0};
    VECTOR_FOR_EACH(location, &parts.locations.messages)
        TRY(read_location(tables, &parts, *location, &lines, profile));
    if (!counts_from_one(&parts.locations)) {
        tables->location_of_id = parts.locations.positions;
        parts.locations.positions = (struct map){0};
    }
    return NULL;
}

void pprof_tables_free(struct pprof_tables *tables) {
    vector_free(&tables->sample_types);
    vector_free(&tables->strings);
    vector_free(&tables->locations);
    vector_free(&tables->frames);
    map_free(&tables->location_of_id);
}
