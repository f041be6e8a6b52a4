#include "object/table.h"

#include <sys/mman.h>

static const uint64_t table_magic = 0x6c62746b636977; // "wicktbl"

static bool extent_fits(struct table_extent extent, size_t size) {
    return extent.offset % 8 == 0 && extent.offset <= size && extent.size <= size - extent.offset;
}

bool table_check(const void *bytes, size_t size) {
    const struct table_header *header = bytes;
    if (size < sizeof(*header) || header->magic != table_magic || header->size != size)
        return false;
    for (size_t i = 0; i < TABLE_MAX_ARRAYS; i++) {
        if (!extent_fits(header->arrays[i], size))
            return false;
    }
    return extent_fits(header->strings, size) && header->strings.size > 0 &&
           ((const char *)bytes)[header->strings.offset + header->strings.size - 1] == '\0';
}

void table_free(struct table *table) {
    if (table->header)
        munmap((void *)table->header, table->size);
    *table = (struct table){0};
}

const char *table_string(const struct table *table, uint32_t offset) {
    if (!table->header || offset == 0 || offset >= table->header->strings.size)
        return "";
    return (const char *)table->header + table->header->strings.offset + offset;
}

const void *table_array(const struct table *table, size_t array, size_t record_size, size_t *count) {
    *count = table->header ? table->header->arrays[array].size / record_size : 0;
    return *count ? (const char *)table->header + table->header->arrays[array].offset : NULL;
}

size_t records_up_to(const void *records, size_t count, size_t record_size, uint64_t address) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        uint64_t start;
        memcpy(&start, (const char *)records + middle * record_size, sizeof(start));
        if (start <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

uint32_t table_add_string(struct table_writer *writer, struct str text) {
    if (!writer->strings.length)
        buffer_add_char(&writer->strings, '\0');
    size_t offset = writer->strings.length;
    if (!text.length || offset + text.length >= UINT32_MAX)
        return 0;
    buffer_add_str(&writer->strings, text);
    buffer_add_char(&writer->strings, '\0');
    return (uint32_t)offset;
}

uint32_t table_share_string(struct table_writer *writer, struct str text) {
    uint32_t id = interner_add(&writer->shared, text, NULL);
    if (id == writer->shared_offsets.count)
        vector_push(&writer->shared_offsets, table_add_string(writer, text));
    return writer->shared_offsets.items[id];
}

static size_t padding_after(size_t size) {
    return (8 - size % 8) % 8;
}

static struct table_extent place(const struct buffer *part, uint64_t *table_size) {
    struct table_extent extent = {*table_size, part->length};
    *table_size += part->length + padding_after(part->length);
    return extent;
}

static void add_padded(struct buffer *out, const struct buffer *part) {
    buffer_add_str(out, buffer_str(part));
    buffer_add_number(out, 0, padding_after(part->length));
}

void table_write(struct table_writer *writer, struct buffer *out) {
    table_add_string(writer, STR(""));
    struct table_header header = {.magic = table_magic, .size = sizeof(header)};
    header.strings = place(&writer->strings, &header.size);
    for (size_t i = 0; i < TABLE_MAX_ARRAYS; i++)
        header.arrays[i] = place(&writer->arrays[i], &header.size);

    buffer_add_bytes(out, &header, sizeof(header));
    add_padded(out, &writer->strings);
    for (size_t i = 0; i < TABLE_MAX_ARRAYS; i++)
        add_padded(out, &writer->arrays[i]);
}

void table_writer_free(struct table_writer *writer) {
    buffer_free(&writer->strings);
    for (size_t i = 0; i < TABLE_MAX_ARRAYS; i++)
        buffer_free(&writer->arrays[i]);
    interner_free(&writer->shared);
    vector_free(&writer->shared_offsets);
}
