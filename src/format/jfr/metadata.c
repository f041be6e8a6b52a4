// The metadata is a table of strings and then a tree of elements, each with a name, attributes and children:
// root > metadata > class > field > annotation (jdk.jfr.internal.MetadataReader).
#include "format/jfr/metadata.h"

#include "base/units.h"
#include "base/utf8.h"

enum string_form {
    STRING_NULL,
    STRING_EMPTY,
    STRING_CONSTANT,
    STRING_UTF8,
    STRING_UTF16,
    STRING_LATIN1,
};

enum {
    MAX_ELEMENT_DEPTH = 16,
    MAX_FIELDS = 4096,
};

struct element {
    const char *tag, *name, *value;
    uint64_t id, class_id;
    bool is_constant, is_array;
    uint64_t children_left;
    struct jfr_type *type; // that a class defines or that a field belongs to
};

// Types may be used before they are defined.
struct reference {
    struct jfr_type *owner;
    size_t field;
    uint64_t class_id;
    const char *annotation_value; // NULL when `class_id` is the field's own type
};

struct parser {
    struct jfr_metadata *metadata;
    struct cursor cursor;
    text_vector strings;
    VECTOR(struct reference) references;
};

static void read_utf16(struct cursor *cursor, struct buffer *out) {
    for (uint64_t left = jfr_number(cursor); left > 0 && !cursor->failed; left--) {
        uint32_t character = (uint16_t)jfr_number(cursor);
        if (character >> 10 == 0xd800 >> 10 && left > 1) {
            character = 0x10000 + ((character & 0x3ff) << 10 | (jfr_number(cursor) & 0x3ff));
            left--;
        }
        if (out)
            utf8_encode(out, character);
    }
}

uint64_t jfr_string(struct cursor *cursor, struct buffer *out) {
    uint8_t form = cursor_u8(cursor);
    if (form == STRING_CONSTANT)
        return jfr_number(cursor);
    if (form == STRING_UTF16) {
        read_utf16(cursor, out);
    } else if (form == STRING_UTF8 || form == STRING_LATIN1) {
        struct str bytes = cursor_bytes(cursor, jfr_number(cursor));
        if (out && form == STRING_UTF8)
            buffer_add_str(out, bytes);
        for (size_t i = 0; out && form == STRING_LATIN1 && i < bytes.length; i++)
            utf8_encode(out, (uint8_t)bytes.data[i]);
    } else if (form != STRING_NULL && form != STRING_EMPTY) {
        cursor_fail(cursor);
    }
    return 0;
}

static void read_strings(struct parser *parser) {
    AUTO_BUFFER struct buffer text = {0};
    for (uint64_t left = jfr_number(&parser->cursor); left > 0 && !parser->cursor.failed; left--) {
        text.length = 0;
        jfr_string(&parser->cursor, &text);
        vector_push(&parser->strings, arena_copy(&parser->metadata->arena, buffer_str(&text)).data);
    }
}

static const char *next_string(struct parser *parser) {
    uint64_t index = jfr_number(&parser->cursor);
    if (index < parser->strings.count)
        return parser->strings.items[index];
    cursor_fail(&parser->cursor);
    return "";
}

static struct element read_element(struct parser *parser) {
    struct element element = {.tag = next_string(parser), .name = "", .value = ""};
    for (uint64_t left = jfr_number(&parser->cursor); left > 0 && !parser->cursor.failed; left--) {
        struct str key = str_from(next_string(parser));
        const char *value = next_string(parser);
        if (str_is(key, "name"))
            element.name = value;
        else if (str_is(key, "value"))
            element.value = value;
        else if (str_is(key, "id"))
            element.id = strtoull(value, NULL, 10);
        else if (str_is(key, "class"))
            element.class_id = strtoull(value, NULL, 10);
        else if (str_is(key, "constantPool"))
            element.is_constant = strcmp(value, "true") == 0;
        else if (str_is(key, "dimension"))
            element.is_array = strcmp(value, "0") != 0;
    }
    element.children_left = jfr_number(&parser->cursor);
    return element;
}

static struct jfr_type *add_type(struct jfr_metadata *metadata, const struct element *element) {
    static const char *const primitives[] = {
        [JFR_STRING] = "java.lang.String",
        [JFR_BOOLEAN] = "boolean",
        [JFR_BYTE] = "byte",
        [JFR_FLOAT] = "float",
        [JFR_DOUBLE] = "double",
        [JFR_SHORT] = "short",
        [JFR_CHAR] = "char",
        [JFR_INT] = "int",
        [JFR_LONG] = "long",
    };
    struct jfr_type *type = arena_allocate(&metadata->arena, sizeof *type);
    type->id = element->id;
    type->name = element->name;
    for (enum jfr_encoding encoding = JFR_STRING; encoding <= JFR_LONG; encoding++) {
        if (strcmp(type->name, primitives[encoding]) == 0)
            type->encoding = encoding;
    }
    if (strcmp(type->name, "java.lang.Thread") == 0)
        type->cache = JFR_CACHES_LABELS;
    if (strcmp(type->name, "jdk.types.StackTrace") == 0)
        type->cache = JFR_CACHES_STACK;
    vector_push(&metadata->types, type);
    map_put_pointer(&metadata->by_id, type->id, type);
    return type;
}

static void add_element(struct parser *parser, struct element *element, const struct element *parent) {
    struct jfr_type *owner = parent->type;
    if (strcmp(element->tag, "class") == 0) {
        element->type = add_type(parser->metadata, element);
    } else if (owner && strcmp(element->tag, "field") == 0) {
        element->type = owner;
        if (owner->fields.count == MAX_FIELDS)
            cursor_fail(&parser->cursor);
        vector_push(&parser->references, (struct reference){owner, owner->fields.count, element->class_id, NULL});
        vector_push(&owner->fields, (struct jfr_field){.name = element->name,
                                                       .is_constant = element->is_constant,
                                                       .is_array = element->is_array});
    } else if (owner && strcmp(parent->tag, "field") == 0 && strcmp(element->tag, "annotation") == 0) {
        vector_push(&parser->references,
                    (struct reference){owner, owner->fields.count - 1, element->class_id, element->value});
    }
}

static void read_tree(struct parser *parser) {
    struct element open[MAX_ELEMENT_DEPTH] = {read_element(parser)};
    for (size_t depth = 1; depth > 0 && !parser->cursor.failed;) {
        struct element *parent = &open[depth - 1];
        if (parent->children_left == 0) {
            depth--;
        } else if (depth == MAX_ELEMENT_DEPTH) {
            cursor_fail(&parser->cursor);
        } else {
            parent->children_left--;
            open[depth] = read_element(parser);
            add_element(parser, &open[depth++], parent);
        }
    }
}

static void annotate(struct jfr_field *field, struct str annotation, struct str unit) {
    if (str_is(annotation, "jdk.jfr.Unsigned"))
        field->is_unsigned = true;
    if (!str_is(annotation, "jdk.jfr.Timespan") && !str_is(annotation, "jdk.jfr.Timestamp"))
        return;
    field->meaning = str_is(annotation, "jdk.jfr.Timespan") ? JFR_TIMESPAN : JFR_TIMESTAMP;
    static const struct {
        const char *prefix;
        int64_t ns;
    } units[] = {{"NANOSECONDS", 1}, {"MICROSECONDS", MICROSECOND}, {"MILLISECONDS", MILLISECOND}, {"SECONDS", SECOND}};
    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        if (str_starts_with(unit, units[i].prefix))
            field->unit_ns = units[i].ns;
    }
}

static struct error *resolve_references(const struct parser *parser) {
    VECTOR_FOR_EACH(reference, &parser->references) {
        struct jfr_field *field = &reference->owner->fields.items[reference->field];
        struct jfr_type *type = map_get_pointer(&parser->metadata->by_id, reference->class_id);
        if (reference->annotation_value && type)
            annotate(field, str_from(type->name), str_from(reference->annotation_value));
        else if (type)
            field->type = type;
        else if (!reference->annotation_value)
            return error_new("the field %s of %s has an unknown type", field->name, reference->owner->name);
    }
    VECTOR_FOR_EACH(each, &parser->metadata->types) {
        struct jfr_type *type = *each;
        type->is_all_numbers = type->encoding == JFR_RECORD && type->fields.count > 0;
        VECTOR_FOR_EACH(field, &type->fields) {
            if (field->is_array || (!field->is_constant && field->type->encoding < JFR_SHORT))
                type->is_all_numbers = false;
        }
    }
    return NULL;
}

struct error *jfr_metadata_parse(struct jfr_metadata *metadata, struct cursor body) {
    jfr_metadata_free(metadata);
    struct parser parser = {.metadata = metadata, .cursor = body};
    read_strings(&parser);
    read_tree(&parser);
    struct error *error = parser.cursor.failed ? error_new("its metadata is damaged") : resolve_references(&parser);
    vector_free(&parser.strings);
    vector_free(&parser.references);
    return error;
}

void jfr_metadata_free(struct jfr_metadata *metadata) {
    VECTOR_FOR_EACH(type, &metadata->types) {
        vector_free(&(*type)->fields);
        jfr_pool_free(&(*type)->pool);
    }
    vector_free(&metadata->types);
    map_free(&metadata->by_id);
    arena_free(&metadata->arena);
    *metadata = (struct jfr_metadata){0};
}

struct jfr_type *jfr_type_named(const struct jfr_metadata *metadata, const char *name) {
    VECTOR_FOR_EACH(type, &metadata->types) {
        if (strcmp((*type)->name, name) == 0)
            return *type;
    }
    return NULL;
}

size_t jfr_field_index(const struct jfr_type *type, const char *name) {
    for (size_t i = 0; name && i < type->fields.count; i++) {
        if (strcmp(type->fields.items[i].name, name) == 0)
            return i;
    }
    return JFR_NO_FIELD;
}
