#include "format/otlp_dictionary.h"

#include <inttypes.h>

#include "base/limits.h"
#include "codec/protobuf.h"

void otlp_fault(struct otlp_dictionary *dictionary, const char *fault) {
    if (!dictionary->fault)
        dictionary->fault = fault;
}

static void check(struct otlp_dictionary *dictionary, const struct cursor *fields) {
    if (fields->failed)
        otlp_fault(dictionary, "its dictionary is malformed");
}

void otlp_dictionary_read(struct otlp_dictionary *dictionary, struct str message) {
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);)
        if (field.number < OTLP_TABLES)
            vector_push(&dictionary->tables[field.number], field.bytes);
    check(dictionary, &fields);
}

void otlp_dictionary_free(struct otlp_dictionary *dictionary) {
    for (size_t i = 0; i < OTLP_TABLES; i++)
        vector_free(&dictionary->tables[i]);
    map_free(&dictionary->stacks);
    map_free(&dictionary->attributes);
    map_free(&dictionary->locations);
    vector_free(&dictionary->frames);
}

struct str otlp_item(struct otlp_dictionary *dictionary, enum otlp_table table, uint64_t index) {
    if (index < dictionary->tables[table].count)
        return dictionary->tables[table].items[index];
    if (index)
        otlp_fault(dictionary, "an index points outside its dictionary");
    return STR("");
}

static void read_numbers(struct otlp_dictionary *dictionary, struct str message, uint64_t *values, size_t count) {
    if (!proto_read_numbers(message, values, count))
        otlp_fault(dictionary, "its dictionary is malformed");
}

static string_id read_value(struct otlp_dictionary *dictionary, struct str message) {
    AUTO_BUFFER struct buffer text = {0};
    struct cursor fields = proto_open(message);
    for (struct proto_field field; !text.length && proto_next(&fields, &field);) {
        if (field.number == OTLP_VALUE_TEXT)
            buffer_add_str(&text, field.bytes);
        else if (field.number == OTLP_VALUE_INDEX)
            buffer_add_str(&text, otlp_item(dictionary, OTLP_STRINGS, field.value));
        else if (field.number == OTLP_VALUE_BOOLEAN)
            buffer_add(&text, field.value ? "true" : "false");
        else if (field.number == OTLP_VALUE_INTEGER)
            buffer_printf(&text, "%" PRId64, (int64_t)field.value);
        else if (field.number == OTLP_VALUE_REAL)
            buffer_printf(&text, "%g", proto_double(&field));
    }
    check(dictionary, &fields);
    return profile_add_string(dictionary->profile, buffer_str(&text));
}

static struct label read_pair(struct otlp_dictionary *dictionary, struct str message, uint32_t key_index_field) {
    struct label label = {0};
    struct str key = STR("");
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == OTLP_ATTRIBUTE_VALUE)
            label.value = read_value(dictionary, field.bytes);
        else if (field.number == key_index_field)
            key = otlp_item(dictionary, OTLP_STRINGS, field.value);
        else if (field.number == OTLP_ATTRIBUTE_KEY)
            key = field.bytes;
    }
    check(dictionary, &fields);
    for (const struct otlp_label_name *name = otlp_label_names; name->label; name++)
        if (str_is(key, name->attribute))
            key = str_from(name->label);
    label.key = profile_add_string(dictionary->profile, key);
    return label.key ? label : (struct label){0};
}

struct label otlp_key_value(struct otlp_dictionary *dictionary, struct str message) {
    return read_pair(dictionary, message, OTLP_ATTRIBUTE_KEY_INDEX);
}

struct label otlp_attribute(struct otlp_dictionary *dictionary, uint64_t index) {
    bool added = false;
    uint64_t *known = map_insert(&dictionary->attributes, index, &added);
    if (added) {
        struct label label = read_pair(dictionary, otlp_item(dictionary, OTLP_ATTRIBUTES, index), OTLP_ATTRIBUTE_KEY);
        *known = (uint64_t)label.key << 32 | label.value;
    }
    return (struct label){(string_id)(*known >> 32), (string_id)*known};
}

static enum frame_kind stated_kind(struct otlp_dictionary *dictionary, const u64_vector *attributes) {
    VECTOR_FOR_EACH(index, attributes) {
        struct label label = otlp_attribute(dictionary, *index);
        if (!str_is(profile_string(dictionary->profile, label.key), OTLP_FRAME_TYPE))
            continue;
        for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
            if (otlp_frame_types[kind] &&
                str_is(profile_string(dictionary->profile, label.value), otlp_frame_types[kind]))
                return kind;
    }
    return FRAME_OTHER;
}

static void read_line(struct otlp_dictionary *dictionary, struct str message, struct pprof_function *function) {
    uint64_t line[OTLP_LINE_FIELDS];
    uint64_t names[OTLP_FUNCTION_FIELDS];
    read_numbers(dictionary, message, line, ARRAY_SIZE(line));
    read_numbers(dictionary, otlp_item(dictionary, OTLP_FUNCTIONS, line[OTLP_LINE_FUNCTION]), names, ARRAY_SIZE(names));
    uint64_t name = names[OTLP_FUNCTION_NAME] ? names[OTLP_FUNCTION_NAME] : names[OTLP_FUNCTION_SYSTEM_NAME];
    function->name = otlp_item(dictionary, OTLP_STRINGS, name);
    function->file = otlp_item(dictionary, OTLP_STRINGS, names[OTLP_FUNCTION_FILE]);
    function->line = line[OTLP_LINE_NUMBER];
}

// Adds the location's frames to `dictionary->frames`, innermost first.
static void read_location(struct otlp_dictionary *dictionary, struct str message) {
    uint64_t numbers[OTLP_LOCATION_LINE] = {0};
    AUTO_VECTOR VECTOR(struct str) lines = {0};
    AUTO_VECTOR u64_vector attributes = {0};
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == OTLP_LOCATION_LINE)
            vector_push(&lines, field.bytes);
        else if (field.number == OTLP_LOCATION_ATTRIBUTES)
            proto_collect_varints(&fields, &field, &attributes);
        else if (field.number < ARRAY_SIZE(numbers))
            numbers[field.number] = field.value;
    }
    check(dictionary, &fields);
    uint64_t mapping[OTLP_MAPPING_FIELDS];
    read_numbers(dictionary, otlp_item(dictionary, OTLP_MAPPINGS, numbers[OTLP_LOCATION_MAPPING]), mapping,
                 ARRAY_SIZE(mapping));
    struct pprof_function function = {
        .name = STR(""),
        .file = STR(""),
        .module = otlp_item(dictionary, OTLP_STRINGS, mapping[OTLP_MAPPING_FILE]),
        .offset = numbers[OTLP_LOCATION_ADDRESS],
        .kind = stated_kind(dictionary, &attributes),
    };
    if (function.offset >= mapping[OTLP_MAPPING_START])
        function.offset += mapping[OTLP_MAPPING_OFFSET] - mapping[OTLP_MAPPING_START];
    for (size_t i = 0; i < MAX(lines.count, 1); i++) {
        if (lines.count)
            read_line(dictionary, lines.items[i], &function);
        function.is_inlined = i + 1 < lines.count;
        vector_push(&dictionary->frames, pprof_add_frame(dictionary->profile, function));
    }
}

static void add_location_frames(struct otlp_dictionary *dictionary, uint64_t index, u32_vector *frames) {
    uint64_t span = map_get(&dictionary->locations, index);
    if (!span) {
        uint64_t first = dictionary->frames.count;
        read_location(dictionary, otlp_item(dictionary, OTLP_LOCATIONS, index));
        span = first << 32 | (dictionary->frames.count - first);
        map_put(&dictionary->locations, index, span);
    }
    for (uint32_t i = 0; i < (uint32_t)span; i++)
        vector_push(frames, dictionary->frames.items[(span >> 32) + i]);
}

struct error *otlp_stack(struct otlp_dictionary *dictionary, uint64_t index, stack_id *stack) {
    *stack = (stack_id)map_get(&dictionary->stacks, index);
    if (*stack != ROOT_STACK)
        return NULL;
    AUTO_VECTOR u64_vector locations = {0};
    struct cursor fields = proto_open(otlp_item(dictionary, OTLP_STACKS, index));
    for (struct proto_field field; proto_next(&fields, &field);)
        if (field.number == OTLP_STACK_LOCATIONS)
            proto_collect_varints(&fields, &field, &locations);
    check(dictionary, &fields);
    AUTO_VECTOR u32_vector frames = {0};
    for (size_t i = 0; i < locations.count && frames.count <= LIMIT_STACK_DEPTH && !dictionary->fault; i++)
        add_location_frames(dictionary, locations.items[i], &frames);
    TRY(pprof_add_stack(dictionary->profile, &dictionary->budget, frames.items, frames.count, stack));
    map_put(&dictionary->stacks, index, *stack);
    return NULL;
}
