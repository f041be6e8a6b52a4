// The entries of .eh_frame (LSB Core, "Exception Frames") and of .debug_frame, which differ in a few details.
#include "object/parse/cfi.h"

#include "base/map.h"

#include <dwarf.h>

enum {
    FORMAT_MASK = 0x0f,
    APPLICATION_MASK = 0x70
};

struct frame_section {
    struct cursor bytes;
    uint64_t address;
    bool is_eh;
    struct map commons; // a CIE's offset -> struct cfi_common *, or NULL if it is malformed
    struct arena memory;
};

struct entry {
    struct cursor body;
    bool is_common;
    uint64_t common_offset;
};

static uint64_t take_encoded_number(struct cursor *cursor, uint8_t encoding) {
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_u16(cursor);
    case DW_EH_PE_uleb128:
        return cursor_varint(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb128(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

// `cursor` lies within the section.
static uint64_t take_address(const struct frame_section *section, struct cursor *cursor, uint8_t encoding) {
    uint64_t here = section->address + (uint64_t)(cursor->at - section->bytes.start);
    uint64_t value = take_encoded_number(cursor, encoding);
    if ((encoding & APPLICATION_MASK) > DW_EH_PE_pcrel)
        cursor_fail(cursor);
    return (encoding & APPLICATION_MASK) == DW_EH_PE_pcrel ? here + value : value;
}

static bool take_entry(const struct frame_section *section, struct cursor *entries, struct entry *entry) {
    uint64_t length = cursor_u32(entries);
    bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = cursor_u64(entries);
    uint64_t id_offset = cursor_offset(entries);
    entry->body = cursor_slice(entries, length);
    uint64_t id = cursor_number(&entry->body, is_wide && !section->is_eh ? 8 : 4);
    entry->is_common = id == (section->is_eh ? 0 : is_wide ? UINT64_MAX : UINT32_MAX);
    entry->common_offset = section->is_eh ? id_offset - id : id;
    return !entry->body.failed;
}

static bool read_augmentation(struct str letters, struct cursor *body, struct cfi_common *common) {
    common->has_augmentation_data = str_take_prefix(&letters, "z");
    if (!common->has_augmentation_data)
        return letters.length == 0;
    struct cursor data = cursor_slice(body, cursor_varint(body));
    for (size_t i = 0; i < letters.length; i++) {
        if (letters.data[i] == 'R')
            common->address_encoding = cursor_u8(&data);
        else if (letters.data[i] == 'P')
            take_encoded_number(&data, cursor_u8(&data));
        else if (letters.data[i] == 'L')
            cursor_u8(&data);
    }
    return !data.failed;
}

static bool read_common(const struct frame_section *section, uint64_t offset, struct cfi_common *common) {
    struct cursor entries = cursor_over(section->bytes.start, (size_t)(section->bytes.end - section->bytes.start));
    cursor_seek(&entries, offset);
    struct entry entry;
    if (!take_entry(section, &entries, &entry) || !entry.is_common)
        return false;
    uint8_t version = cursor_u8(&entry.body);
    struct str augmentation = cursor_string(&entry.body);
    if (version >= 4)
        cursor_u16(&entry.body); // the sizes of an address and of a segment selector
    common->code_alignment = cursor_varint(&entry.body);
    common->data_alignment = cursor_sleb128(&entry.body);
    cursor_varint(&entry.body); // the return address's column, which the ABI fixes
    return read_augmentation(augmentation, &entry.body, common) && cfi_run_initial(common, entry.body);
}

static const struct cfi_common *find_common(struct frame_section *section, uint64_t offset) {
    if (!map_find(&section->commons, offset)) {
        struct cfi_common *common = arena_allocate(&section->memory, sizeof(*common));
        map_put_pointer(&section->commons, offset, read_common(section, offset, common) ? common : NULL);
    }
    return map_get_pointer(&section->commons, offset);
}

static void add_section(struct unwind_builder *builder, struct frame_section section) {
    struct cursor entries = section.bytes;
    for (struct entry entry; take_entry(&section, &entries, &entry);) {
        const struct cfi_common *common = entry.is_common ? NULL : find_common(&section, entry.common_offset);
        if (!common)
            continue;
        uint64_t start = take_address(&section, &entry.body, common->address_encoding);
        uint64_t size = take_encoded_number(&entry.body, common->address_encoding);
        if (common->has_augmentation_data)
            cursor_bytes(&entry.body, cursor_varint(&entry.body));
        // Functions that the linker dropped are left at address 0.
        if (!entry.body.failed && start && unwind_begin_function(builder, start, start + size))
            cfi_run_function(common, entry.body, start, builder);
    }
    map_free(&section.commons);
    arena_free(&section.memory);
}

void unwind_add_eh_frame(struct unwind_builder *builder, const struct elf_file *file) {
    // The segment is what the program's own unwinder trusts, and it is there when section headers are gone.
    const Elf64_Phdr *index = elf_find_segment(file, PT_GNU_EH_FRAME);
    const struct elf_section *named = elf_find_section(file, ".eh_frame");
    struct frame_section section = {.is_eh = true};
    if (index) {
        struct frame_section header = {.bytes = elf_segment_bytes(file, index), .address = index->p_vaddr};
        struct cursor fields = header.bytes;
        uint8_t encoding = (uint8_t)(cursor_u32(&fields) >> 8);
        section.address = take_address(&header, &fields, encoding);
        section.bytes = elf_bytes_at(file, section.address);
    }
    if (named && (!index || named->header.sh_addr == section.address)) {
        struct cursor bytes = elf_bytes_at(file, named->header.sh_addr);
        section.address = named->header.sh_addr;
        section.bytes = cursor_over(bytes.at, MIN(cursor_left(&bytes), named->header.sh_size));
    }
    if (section.bytes.start)
        add_section(builder, section);
}

void unwind_add_debug_frame(struct unwind_builder *builder, const struct elf_file *file) {
    add_section(builder,
                (struct frame_section){.bytes = elf_section_bytes(file, elf_find_section(file, ".debug_frame"))});
}
