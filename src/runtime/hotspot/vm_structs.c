#include "runtime/hotspot/vm_structs.h"

#include "object/object.h"

#include <stdio.h>

enum {
    MAX_ENTRIES = 8192,
    MAX_ENTRY_SIZE = 64,
    MAX_NAME = 96,
    PAGE_BYTES = 4096,
    CACHED_PAGES = 32,
};

struct table_reader {
    struct vm_structs *structs;
    const struct process *process;
    struct object *library;
    uint64_t bias;
    uint64_t entry[MAX_ENTRY_SIZE / 8];
    char type[MAX_NAME];
    // Thousands of entries and names lie on a few pages.
    uint64_t page_numbers[CACHED_PAGES];
    char pages[CACHED_PAGES][PAGE_BYTES];
};

// Copies `size` bytes, or with `is_name` as far as a NUL.
static bool copy(struct table_reader *reader, uint64_t address, void *buffer, size_t size, bool is_name) {
    char *out = buffer;
    for (size_t i = 0; i < size; i++, address++) {
        uint64_t page = address / PAGE_BYTES;
        size_t slot = page % CACHED_PAGES;
        if (reader->page_numbers[slot] != page || page == 0) {
            reader->page_numbers[slot] = 0;
            if (!process_read(reader->process, page * PAGE_BYTES, reader->pages[slot], PAGE_BYTES))
                return false;
            reader->page_numbers[slot] = page;
        }
        out[i] = reader->pages[slot][address % PAGE_BYTES];
        if (is_name && (out[i] == '\0' || i == size - 1)) {
            out[i] = '\0';
            break;
        }
    }
    return true;
}

static uint64_t word_at(struct table_reader *reader, uint64_t address) {
    uint64_t value = 0;
    return copy(reader, address, &value, sizeof value, false) ? value : 0;
}

static uint64_t exported_word(struct table_reader *reader, const char *name) {
    struct object_symbol symbol;
    return object_find_export(reader->library, name, &symbol) ? word_at(reader, reader->bias + symbol.address) : 0;
}

// Which word of an entry holds the column whose offset is exported as `name`.
static size_t column(struct table_reader *reader, const char *name) {
    return exported_word(reader, name) % MAX_ENTRY_SIZE / 8;
}

// False at the entry without a type, which ends a table.
static bool read_entry(struct table_reader *reader, uint64_t address, uint64_t size, size_t type_column) {
    return size <= MAX_ENTRY_SIZE && copy(reader, address, reader->entry, size, false) &&
           copy(reader, reader->entry[type_column], reader->type, MAX_NAME, true);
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
        if (!copy(reader, reader->entry[field], field_name, sizeof field_name, true))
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

static void read_flags(struct table_reader *reader) {
    const struct vm_structs *structs = reader->structs;
    uint64_t flags = word_at(reader, vm_structs_get(structs, "JVMFlag::flags"));
    uint64_t count = word_at(reader, vm_structs_get(structs, "JVMFlag::numFlags"));
    uint64_t size = vm_structs_get(structs, "JVMFlag");
    uint64_t name_offset = vm_structs_get(structs, "JVMFlag::_name");
    uint64_t value_offset = vm_structs_get(structs, "JVMFlag::_addr");
    for (uint64_t i = 0; i < MIN(count, MAX_ENTRIES); i++) {
        char name[MAX_NAME] = "-XX:";
        uint64_t text = word_at(reader, flags + i * size + name_offset);
        if (copy(reader, text, name + strlen("-XX:"), sizeof name - strlen("-XX:"), true))
            add(reader->structs, name, word_at(reader, flags + i * size + value_offset));
    }
}

bool vm_structs_read(struct vm_structs *structs, const struct process *process, struct object *library, uint64_t bias) {
    vm_structs_free(structs);
    AUTO_FREE struct table_reader *reader = xcalloc(1, sizeof *reader);
    reader->structs = structs;
    reader->process = process;
    reader->library = library;
    reader->bias = bias;
    read_fields(reader);
    read_sizes(reader);
    read_flags(reader);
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
