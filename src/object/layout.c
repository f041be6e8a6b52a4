// Answers from an object's layout table: segments, sections and probes.
#include "object/private.h"

#include <elf.h>

enum {
    PAGE_BYTES = 4096
};

struct facts_record layout_facts(const struct table *layout) {
    size_t count;
    const struct facts_record *facts = TABLE_ARRAY(layout, LAYOUT_FACTS, struct facts_record, &count);
    return facts ? *facts : (struct facts_record){0};
}

void object_describe(struct object *object) {
    const struct table *layout = &object->layout;
    struct object_info *info = &object->info;
    object->facts = layout_facts(layout);
    object->has_dwarf = object->facts.has_dwarf;
    info->name = str_basename(str_from(info->path)).data;
    info->soname = table_string(layout, object->facts.soname);
    info->build_id = table_string(layout, object->facts.build_id);
    info->interpreter = table_string(layout, object->facts.interpreter);
    info->go_version = table_string(layout, object->facts.go_version);
    info->entry = object->facts.entry;
    info->tls_address = object->facts.tls_address;
    info->tls_size = object->facts.tls_size;
    info->tls_alignment = object->facts.tls_alignment;
    info->segments = TABLE_ARRAY(layout, LAYOUT_SEGMENTS, struct object_segment, &info->segment_count);
}

const struct object_info *object_info(const struct object *object) {
    return &object->info;
}

int object_fd(const struct object *object) {
    return object->files[FILE_OBJECT].fd;
}

bool object_bias(const struct object *object, uint64_t start, uint64_t file_offset, uint64_t *bias) {
    // lld starts a segment in the file page where the last one ended, so an offset can belong to two.
    const struct object_segment *best = NULL;
    for (size_t i = 0; i < object->info.segment_count; i++) {
        const struct object_segment *segment = &object->info.segments[i];
        uint64_t first_page = segment->offset - segment->offset % PAGE_BYTES;
        bool covers = file_offset >= first_page && file_offset < segment->offset + segment->file_size;
        if (covers && (!best || (segment->flags & PF_X)))
            best = segment;
    }
    if (best)
        *bias = start - (best->address - best->offset + file_offset);
    return best != NULL;
}

static bool locate_bytes(const struct object *object, uint64_t address, uint64_t size, uint64_t *offset) {
    for (size_t i = 0; i < object->info.segment_count; i++) {
        const struct object_segment *segment = &object->info.segments[i];
        uint64_t skipped = address - segment->address;
        if (skipped < segment->file_size && size <= segment->file_size - skipped) {
            *offset = segment->offset + skipped;
            return true;
        }
    }
    return false;
}

bool object_file_offset(const struct object *object, uint64_t address, uint64_t *offset) {
    return locate_bytes(object, address, 1, offset);
}

bool object_read(const struct object *object, uint64_t address, void *buffer, size_t size) {
    uint64_t offset;
    return locate_bytes(object, address, size, &offset) &&
           pread(object_fd(object), buffer, size, (off_t)offset) == (ssize_t)size;
}

bool object_find_section(const struct object *object, const char *name, struct object_section *section) {
    size_t count;
    const struct section_record *records = TABLE_ARRAY(&object->layout, LAYOUT_SECTIONS, struct section_record, &count);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(table_string(&object->layout, records[i].name), name) == 0) {
            *section = (struct object_section){records[i].address, records[i].offset, records[i].size};
            return true;
        }
    }
    return false;
}

size_t object_probe_count(const struct object *object) {
    size_t count;
    table_array(&object->layout, LAYOUT_PROBES, sizeof(struct probe_record), &count);
    return count;
}

struct object_probe object_probe_at(const struct object *object, size_t index) {
    const struct table *layout = &object->layout;
    size_t count;
    const struct probe_record *records = TABLE_ARRAY(layout, LAYOUT_PROBES, struct probe_record, &count);
    struct probe_record record = index < count ? records[index] : (struct probe_record){0};
    return (struct object_probe){table_string(layout, record.provider), table_string(layout, record.name),
                                 table_string(layout, record.arguments), record.address, record.semaphore};
}
