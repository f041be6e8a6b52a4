#include "format/jfr/chunk.h"

static bool is_leaf(const struct jfr_field *field) {
    return field->is_constant || field->type->encoding != JFR_RECORD;
}

uint64_t jfr_read_value(const struct jfr_field *field, struct cursor *cursor) {
    uint64_t offset = cursor_offset(cursor);
    if (field->is_constant)
        return jfr_number(cursor);
    switch (field->type->encoding) {
    case JFR_STRING:
        jfr_string(cursor, NULL);
        return offset;
    case JFR_BOOLEAN:
    case JFR_BYTE:
        return field->is_unsigned ? cursor_u8(cursor) : (uint64_t)(int8_t)cursor_u8(cursor);
    case JFR_FLOAT:
        return cursor_big_u32(cursor);
    case JFR_DOUBLE:
        return cursor_big_u64(cursor);
    case JFR_SHORT:
        return field->is_unsigned ? (uint16_t)jfr_number(cursor) : (uint64_t)(int16_t)jfr_number(cursor);
    case JFR_INT:
        return field->is_unsigned ? (uint32_t)jfr_number(cursor) : (uint64_t)(int32_t)jfr_number(cursor);
    default:
        return jfr_number(cursor);
    }
}

static void start_field(struct jfr_level *level, struct cursor *cursor) {
    level->index = 0;
    level->count = level->field->is_array ? jfr_number(cursor) : 1;
    if (level->count > cursor_left(cursor))
        cursor_fail(cursor);
}

void jfr_values_start(struct jfr_values *values, const struct jfr_field *field, struct cursor *cursor) {
    values->depth = 1;
    values->levels[0] = (struct jfr_level){.field = field, .end = field + 1};
    start_field(&values->levels[0], cursor);
}

const struct jfr_field *jfr_values_next(struct jfr_values *values, struct cursor *cursor) {
    while (values->depth > 0 && !cursor->failed) {
        struct jfr_level *level = &values->levels[values->depth - 1];
        if (level->index == level->count) {
            if (++level->field == level->end)
                values->depth--;
            else
                start_field(level, cursor);
            continue;
        }
        level->index++;
        const struct jfr_type *type = level->field->type;
        if (is_leaf(level->field))
            return level->field;
        // A record without fields would let a few bytes stand for endless work.
        if (values->depth == JFR_MAX_NESTING || type->fields.count == 0) {
            cursor_fail(cursor);
            break;
        }
        level = &values->levels[values->depth++];
        *level = (struct jfr_level){.field = type->fields.items, .end = type->fields.items + type->fields.count};
        start_field(level, cursor);
    }
    return NULL;
}

uint64_t jfr_read_field(const struct jfr_field *field, struct cursor *cursor) {
    if (LIKELY(!field->is_array && is_leaf(field)))
        return jfr_read_value(field, cursor);
    uint64_t offset = cursor_offset(cursor);
    if (field->is_array && !field->is_constant && field->type->is_all_numbers) {
        jfr_skip_numbers(cursor, (uint32_t)jfr_number(cursor) * field->type->fields.count);
        return offset;
    }
    struct jfr_values values;
    jfr_values_start(&values, field, cursor);
    for (const struct jfr_field *leaf; (leaf = jfr_values_next(&values, cursor));)
        jfr_read_value(leaf, cursor);
    return offset;
}

const struct jfr_field *jfr_get(const struct jfr_type *type, struct cursor record, const char *name, uint64_t *value) {
    VECTOR_FOR_EACH(field, &type->fields) {
        uint64_t found = jfr_read_field(field, &record);
        if (strcmp(field->name, name) == 0 && !record.failed) {
            *value = found;
            return field;
        }
    }
    return NULL;
}

static void read_pool(struct jfr_type *type, struct cursor *body) {
    const struct jfr_field whole = {.type = type};
    AUTO_VECTOR VECTOR(struct keyed) constants = {0};
    for (uint64_t left = jfr_number(body); left > 0 && !body->failed; left--) {
        struct keyed constant = {jfr_number(body)};
        constant.id = (uint32_t)cursor_offset(body);
        if (type->encoding != JFR_RECORD)
            jfr_read_value(&whole, body);
        VECTOR_FOR_EACH(field, &type->fields) {
            jfr_read_field(field, body);
        }
        if (!body->failed)
            vector_push(&constants, constant);
    }
    jfr_pool_add(&type->pool, constants.items, constants.count);
}

bool jfr_read_checkpoint(struct jfr_chunk *chunk, struct cursor body) {
    jfr_number(&body); // its time,
    jfr_number(&body); // duration,
    jfr_number(&body); // distance from the one before,
    cursor_u8(&body);  // and purpose
    for (uint64_t pools = jfr_number(&body); pools > 0 && !body.failed; pools--) {
        struct jfr_type *type = map_get_pointer(&chunk->metadata.by_id, jfr_number(&body));
        if (!type)
            return false;
        read_pool(type, &body);
    }
    return !body.failed;
}

int64_t jfr_time(const struct jfr_chunk *chunk, const struct jfr_field *field, uint64_t value) {
    if ((int64_t)value == INT64_MIN || (int64_t)value == INT64_MAX)
        return (int64_t)value;
    int64_t time = 0;
    if (field->unit_ns)
        return __builtin_mul_overflow((int64_t)value, field->unit_ns, &time) ? NO_TIME : time;
    bool is_timestamp = field->meaning == JFR_TIMESTAMP;
    double ns = (double)(int64_t)(value - (is_timestamp ? (uint64_t)chunk->start_ticks : 0)) * chunk->ns_per_tick;
    if (ns < -0x1p62 || ns > 0x1p62)
        return NO_TIME;
    return __builtin_add_overflow((int64_t)ns, is_timestamp ? chunk->start_ns : 0, &time) ? NO_TIME : time;
}
