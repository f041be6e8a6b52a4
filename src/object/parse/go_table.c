#include "object/parse/go_table.h"

enum {
    PCDATA_INLINE_INDEX = 2,
    FUNCDATA_INLINE_TREE = 3,
    // Words of `moduledata`.
    MODULE_NAMES = 1,
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40,
};

static const uint32_t magic_1_18 = 0xfffffff0, magic_1_20 = 0xfffffff1;

static const struct elf_section *find_table_section(const struct elf_file *file) {
    const struct elf_section *section = elf_find_section(file, ".gopclntab");
    return section ? section : elf_find_section(file, ".data.rel.ro.gopclntab");
}

// After a 32-byte header, whose flags say whether the version follows in place.
struct str go_version(const struct elf_file *file) {
    const uint8_t strings_are_inline = 2;
    struct cursor info = elf_section_bytes(file, elf_find_section(file, ".go.buildinfo"));
    struct str header = cursor_bytes(&info, 32);
    if (str_starts_with(header, "\xff Go buildinf:") && (header.data[15] & strings_are_inline)) {
        struct str version = cursor_bytes(&info, cursor_varint(&info));
        return version.length ? str_head(version, 64) : STR("go");
    }
    return header.length || find_table_section(file) ? STR("go") : STR("");
}

static struct cursor relative_relocations(const struct elf_file *file) {
    struct cursor table = elf_bytes_at(file, elf_dynamic_value(file, DT_RELA));
    return cursor_slice(&table, elf_dynamic_value(file, DT_RELASZ));
}

// In a position-independent file, some linkers leave a pointer's value only in its relocation.
static uint64_t read_pointer(const struct elf_file *file, uint64_t address) {
    struct cursor bytes = elf_bytes_at(file, address);
    uint64_t value = cursor_u64(&bytes);
    struct cursor relocations = relative_relocations(file);
    for (Elf64_Rela relocation; !value && take_record(&relocations, &relocation, sizeof(relocation));) {
        if (relocation.r_offset == address && ELF64_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE)
            value = (uint64_t)relocation.r_addend;
    }
    return value;
}

// `moduledata` starts with pointers to the table and to its names.
static uint64_t find_module(const struct elf_file *file, uint64_t table, uint64_t names) {
    const uint64_t wanted[] = {table, names};
    VECTOR_FOR_EACH(segment, &file->segments) {
        struct cursor data = elf_segment_bytes(file, segment);
        const uint8_t *found = segment->p_type == PT_LOAD && (segment->p_flags & PF_W)
                                   ? memmem(data.at, cursor_left(&data), wanted, sizeof(wanted))
                                   : NULL;
        if (found)
            return segment->p_vaddr + (uint64_t)(found - data.at);
    }
    struct cursor relocations = relative_relocations(file);
    for (Elf64_Rela relocation; take_record(&relocations, &relocation, sizeof(relocation));) {
        if ((uint64_t)relocation.r_addend == names)
            return relocation.r_offset - sizeof(uint64_t) * MODULE_NAMES;
    }
    return 0;
}

static struct cursor rest_from(struct cursor whole, uint64_t offset) {
    cursor_seek(&whole, offset);
    return cursor_slice(&whole, cursor_left(&whole));
}

static bool read_header(const struct elf_file *file, uint64_t address, struct go_table *table) {
    const uint32_t quantum_and_pointer_size = 0x08010000;
    struct cursor whole = elf_bytes_at(file, address), header = whole;
    uint32_t magic = cursor_u32(&header);
    if ((magic != magic_1_18 && magic != magic_1_20) || cursor_u32(&header) != quantum_and_pointer_size)
        return false;
    *table = (struct go_table){.file = file, .address = address, .has_start_lines = magic == magic_1_20};
    table->function_count = cursor_u64(&header);
    cursor_bytes(&header, 16); // the number of files, and a text address that Go 1.26 no longer fills in
    uint64_t names_offset = cursor_u64(&header);
    table->names = rest_from(whole, names_offset);
    table->unit_files = rest_from(whole, cursor_u64(&header));
    table->file_names = rest_from(whole, cursor_u64(&header));
    table->values = rest_from(whole, cursor_u64(&header));
    table->functions = rest_from(whole, cursor_u64(&header));
    if (header.failed || table->names.failed || table->function_count >= cursor_left(&table->functions) / 8)
        return false;
    table->module = find_module(file, address, address + names_offset);
    table->text = table->module ? read_pointer(file, table->module + sizeof(uint64_t) * MODULE_TEXT) : 0;
    return table->text != 0;
}

// An external linker merges the table of a position-independent program into .data.rel.ro.
static bool search_section(const struct elf_file *file, const struct elf_section *section, struct go_table *table) {
    enum {
        MAX_CANDIDATES = 16
    };
    static const char after_first_byte[] = "\xff\xff\xff\0\0\x01\x08";
    struct cursor data = elf_section_bytes(file, section);
    for (int i = 0; i < MAX_CANDIDATES; i++) {
        const uint8_t *found = memmem(data.at, cursor_left(&data), after_first_byte, sizeof(after_first_byte) - 1);
        if (!found)
            break;
        data.at = found + 1;
        if (read_header(file, section->header.sh_addr + cursor_offset(&data) - 2, table))
            return true;
    }
    return false;
}

bool go_table_open(const struct elf_file *file, struct go_table *table) {
    const struct elf_section *section = find_table_section(file);
    if (section)
        return read_header(file, section->header.sh_addr, table);
    section = elf_find_section(file, ".data.rel.ro");
    return section && go_version(file).length && search_section(file, section, table);
}

uint64_t go_function_data(const struct go_table *table) {
    uint64_t word = table->has_start_lines ? MODULE_FUNCTION_DATA_1_20 : MODULE_FUNCTION_DATA_1_18;
    return read_pointer(table->file, table->module + sizeof(uint64_t) * word);
}

static uint32_t element(struct cursor array, uint64_t index, uint32_t otherwise) {
    cursor_seek(&array, index * sizeof(uint32_t));
    uint32_t value = cursor_u32(&array);
    return array.failed ? otherwise : value;
}

bool go_function_at(const struct go_table *table, size_t index, struct go_function *function) {
    *function = (struct go_function){
        .start = table->text + element(table->functions, 2 * index, 0),
        .end = table->text + element(table->functions, 2 * index + 2, 0),
    };
    struct cursor record = rest_from(table->functions, element(table->functions, 2 * index + 1, UINT32_MAX));
    cursor_u32(&record); // the entry again
    function->name = elf_string(table->names, cursor_u32(&record));
    cursor_u64(&record); // the arguments' size, and `deferreturn`
    function->stack_depths = cursor_u32(&record);
    function->files = cursor_u32(&record);
    function->lines = cursor_u32(&record);
    uint64_t pc_data_count = cursor_u32(&record);
    function->unit = cursor_u32(&record);
    cursor_bytes(&record, table->has_start_lines ? 5 : 1); // the start line, and `funcID`
    function->flags = (uint8_t)cursor_u16(&record);
    uint64_t function_data_count = cursor_u8(&record);
    function->inline_indexes = element(cursor_slice(&record, pc_data_count * 4), PCDATA_INLINE_INDEX, 0);
    function->inline_tree = element(cursor_slice(&record, function_data_count * 4), FUNCDATA_INLINE_TREE, UINT32_MAX);
    return !record.failed && function->start <= function->end;
}

bool go_find_function(const struct go_table *table, const char *name, struct go_function *function) {
    for (size_t i = 0; i < table->function_count && go_function_at(table, i, function); i++) {
        if (str_is(function->name, name))
            return true;
    }
    return false;
}

struct go_values go_values_of(const struct go_table *table, const struct go_function *function, uint32_t offset) {
    struct cursor bytes = offset ? rest_from(table->values, offset) : cursor_over(NULL, 0);
    return (struct go_values){bytes, function->start, function->start, -1};
}

// Pairs of changes, to the value and to the pc. No change of value ends the table, except at its start.
bool go_values_next(struct go_values *values) {
    bool is_first = cursor_offset(&values->bytes) == 0;
    int64_t change = cursor_zigzag(&values->bytes);
    if (change == 0 && !is_first)
        cursor_fail(&values->bytes);
    values->value = (int32_t)((uint32_t)values->value + (uint32_t)change);
    values->start = values->end;
    values->end += cursor_varint(&values->bytes);
    return !values->bytes.failed;
}
