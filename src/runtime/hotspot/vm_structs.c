#include "runtime/hotspot/vm_structs.h"

#include "object/object.h"

#include <stdio.h>

enum {
    MAX_ENTRIES = 8192,
    MAX_ENTRY_SIZE = 64,
    MAX_NAME = 96,
};

struct table_reader {
    struct vm_structs *structs;
    const struct process *process;
    struct object *library;
    uint64_t bias;
    uint64_t entry[MAX_ENTRY_SIZE / 8];
    uint64_t type_address; // where `type` was read from: entries of one type follow each other
    char type[MAX_NAME];
};

static uint64_t exported_word(const struct table_reader *reader, const char *name) {
    struct object_symbol symbol;
    uint64_t value = 0;
    if (!object_find_export(reader->library, name, &symbol) ||
        !process_read(reader->process, reader->bias + symbol.address, &value, sizeof value))
        return 0;
    return value;
}

// Which word of an entry holds the column whose offset is exported as `name`.
static size_t column(const struct table_reader *reader, const char *name) {
    return exported_word(reader, name) % MAX_ENTRY_SIZE / 8;
}

// False at the entry without a type, which ends a table.
static bool read_entry(struct table_reader *reader, uint64_t address, uint64_t size, size_t type_column) {
    if (size == 0 || size > MAX_ENTRY_SIZE || !process_read(reader->process, address, reader->entry, size))
        return false;
    uint64_t type = reader->entry[type_column];
    if (type != reader->type_address && !process_read_string(reader->process, type, reader->type, MAX_NAME))
        return false;
    reader->type_address = type;
    return type != 0;
}

static void add(struct vm_structs *structs, const char *name, uint64_t value) {
    bool added = false;
    interner_add(&structs->names, str_from(name), &added);
    if (added)
        vector_push(&structs->values, value);
}

static void read_fields(struct table_reader *reader) {
    uint64_t table = exported_word(reader, "gHotSpotVMStructs");
    uint64_t stride = exported_word(reader, "gHotSpotVMStructEntryArrayStride");
    size_t type = column(reader, "gHotSpotVMStructEntryTypeNameOffset");
    size_t field = column(reader, "gHotSpotVMStructEntryFieldNameOffset");
    size_t is_static = column(reader, "gHotSpotVMStructEntryIsStaticOffset");
    size_t offset = column(reader, "gHotSpotVMStructEntryOffsetOffset");
    size_t address = column(reader, "gHotSpotVMStructEntryAddressOffset");
    for (size_t i = 0; i < MAX_ENTRIES && read_entry(reader, table + i * stride, stride, type); i++) {
        char field_name[MAX_NAME];
        char name[2 * MAX_NAME + 2];
        if (!process_read_string(reader->process, reader->entry[field], field_name, sizeof field_name))
            continue;
        snprintf(name, sizeof name, "%s::%s", reader->type, field_name);
        add(reader->structs, name, reader->entry[(uint32_t)reader->entry[is_static] ? address : offset]);
    }
}

static void read_sizes(struct table_reader *reader) {
    uint64_t table = exported_word(reader, "gHotSpotVMTypes");
    uint64_t stride = exported_word(reader, "gHotSpotVMTypeEntryArrayStride");
    size_t type = column(reader, "gHotSpotVMTypeEntryTypeNameOffset");
    size_t size = column(reader, "gHotSpotVMTypeEntrySizeOffset");
    for (size_t i = 0; i < MAX_ENTRIES && read_entry(reader, table + i * stride, stride, type); i++)
        add(reader->structs, reader->type, reader->entry[size]);
}

bool vm_structs_read(struct vm_structs *structs, const struct process *process, struct object *library, uint64_t bias) {
    vm_structs_free(structs);
    struct table_reader reader = {.structs = structs, .process = process, .library = library, .bias = bias};
    read_fields(&reader);
    read_sizes(&reader);
    return structs->values.count > 0;
}

void vm_structs_free(struct vm_structs *structs) {
    interner_free(&structs->names);
    vector_free(&structs->values);
    *structs = (struct vm_structs){0};
}

bool vm_structs_find(const struct vm_structs *structs, const char *names, uint64_t *value) {
    for (struct str rest = str_from(names); rest.length;) {
        uint32_t id = 0;
        if (interner_find(&structs->names, str_take_until(&rest, '|'), &id)) {
            *value = structs->values.items[id];
            return true;
        }
    }
    return false;
}

uint64_t vm_structs_get(const struct vm_structs *structs, const char *names) {
    uint64_t value = 0;
    return vm_structs_find(structs, names, &value) ? value : 0;
}

uint64_t vm_structs_need(struct vm_structs *structs, const char *names) {
    uint64_t value = 0;
    if (!vm_structs_find(structs, names, &value) && !structs->missing)
        structs->missing = names;
    return value;
}
