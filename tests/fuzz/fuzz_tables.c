// The look-ups that run with wick's own powers, on tables that a subverted worker might send.
#include "object/private.h"
#include "object_input.h"

static bool read_name(void *context, const struct object_symbol *symbol) {
    *(size_t *)context += strlen(symbol->name);
    return true;
}

// The input chooses where the arrays lie and what they hold. The rest is made valid, to get past the first check.
static struct table table_from(char *bytes, size_t size) {
    struct table_writer empty = {0};
    AUTO_BUFFER struct buffer valid = {0};
    table_write(&empty, &valid);
    table_writer_free(&empty);
    struct table_header *header = (struct table_header *)bytes;
    memcpy(&header->magic, valid.data, sizeof(header->magic));
    header->size = size;
    header->strings = (struct table_extent){0, size};
    bytes[size - 1] = '\0';
    for (size_t i = 0; i < TABLE_MAX_ARRAYS; i++)
        header->arrays[i] = (struct table_extent){header->arrays[i].offset % 256 * 8, header->arrays[i].size % 1024};
    return table_check(bytes, size) ? (struct table){header, size} : (struct table){0};
}

static void look_up(struct object *object, uint64_t address) {
    struct object_symbol symbol;
    struct object_section section;
    uint64_t number;
    size_t total = 0;
    object_describe(object);
    object_bias(object, address, address >> 8, &number);
    object_file_offset(object, address, &number);
    object_find_section(object, ".text", &section);
    total += strlen(object_probe_at(object, object_probe_count(object) - 1).arguments);
    object_find_symbol(object, "main", &symbol);
    object_each_symbol(object, "", read_name, &total);
    object_function_at(object, address, &symbol);
    struct object_frame frames[OBJECT_MAX_INLINE_DEPTH];
    size_t last = table_inlined_calls(&object->layout, address, frames);
    for (size_t i = 0; i <= last; i++)
        total += strlen(frames[i].file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size <= sizeof(struct table_header))
        return 0;
    AUTO_FREE char *copy = xmalloc(size);
    memcpy(copy, data, size);
    struct object object = {.info.path = "", .lock = PTHREAD_MUTEX_INITIALIZER, .asked_debuginfod = true};
    object.layout = table_from(copy, size);
    for (size_t i = 0; i < ARRAY_SIZE(object.tables); i++)
        object.tables[i] = (struct lazy_table){object.layout, true};
    struct cursor addresses = cursor_over(data, size);
    look_up(&object, cursor_u64(&addresses));
    look_up(&object, cursor_u16(&addresses));
    return 0;
}
