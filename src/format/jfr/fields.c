#include "format/jfr/fields.h"

#include "format/jfr/constants.h"

static string_id key_of(struct profile *profile, const struct jfr_values *values) {
    if (values->depth == 1 && !values->levels[0].field->is_array)
        return profile_add_text(profile, values->levels[0].field->name);
    AUTO_BUFFER struct buffer key = {0};
    for (const struct jfr_level *level = values->levels; level < values->levels + values->depth; level++) {
        buffer_printf(&key, "%s%.200s", key.length ? "." : "", level->field->name);
        if (level->field->is_array) {
            buffer_add_char(&key, '.');
            buffer_add_decimal(&key, level->index - 1);
        }
    }
    return profile_add_string(profile, buffer_str(&key));
}

static struct field convert(struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t value) {
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } real = {value};
    enum jfr_encoding encoding = field->type->encoding;
    if (field->is_constant || encoding == JFR_STRING)
        return (struct field){.type = FIELD_STRING, .string = jfr_text(chunk, field, value)};
    if (encoding == JFR_BOOLEAN)
        return (struct field){.type = FIELD_BOOLEAN, .integer = value != 0};
    if (encoding == JFR_FLOAT || encoding == JFR_DOUBLE)
        return (struct field){.type = FIELD_REAL, .real = encoding == JFR_FLOAT ? real.narrow : real.wide};
    return (struct field){.type = FIELD_INTEGER,
                          .integer = field->meaning == JFR_PLAIN ? (int64_t)value : jfr_time(chunk, field, value)};
}

void jfr_flatten_field(struct jfr_chunk *chunk, const struct jfr_field *field, struct cursor *cursor,
                       jfr_field_vector *out) {
    struct jfr_values values;
    jfr_values_start(&values, field, cursor);
    for (const struct jfr_field *leaf; (leaf = jfr_values_next(&values, cursor));) {
        struct field converted = convert(chunk, leaf, jfr_read_value(leaf, cursor));
        converted.key = key_of(chunk->profile, &values);
        if (leaf->meaning == JFR_PLAIN || converted.integer != NO_TIME)
            vector_push(out, converted);
    }
}
