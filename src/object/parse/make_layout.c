// An object's headers and notes.
#include "object/parse/makers.h"

#include "object/object.h"
#include "object/parse/go_table.h"

enum {
    NOTE_STAPSDT = 3,
    MAX_BUILD_ID_BYTES = 64
};

struct note {
    uint32_t type;
    struct str owner;
    struct cursor contents;
};

static void skip_padding(struct cursor *cursor, uint64_t alignment) {
    size_t padding = (alignment - cursor_offset(cursor) % alignment) % alignment;
    cursor_bytes(cursor, MIN(padding, cursor_left(cursor)));
}

static bool next_note(struct cursor *notes, uint64_t alignment, struct note *note) {
    alignment = alignment == 8 ? 8 : 4;
    uint32_t owner_size = cursor_u32(notes);
    uint32_t contents_size = cursor_u32(notes);
    note->type = cursor_u32(notes);
    struct cursor owner = cursor_slice(notes, owner_size);
    note->owner = cursor_string(&owner);
    skip_padding(notes, alignment);
    note->contents = cursor_slice(notes, contents_size);
    skip_padding(notes, alignment);
    return !notes->failed;
}

static uint32_t add_hexadecimal(struct table_writer *table, struct cursor bytes) {
    AUTO_BUFFER struct buffer text = {0};
    while (cursor_left(&bytes) && cursor_offset(&bytes) < MAX_BUILD_ID_BYTES)
        buffer_printf(&text, "%02x", cursor_u8(&bytes));
    return table_add_string(table, buffer_str(&text));
}

static uint32_t add_build_id_from(struct cursor notes, uint64_t alignment, struct table_writer *table) {
    for (struct note note; next_note(&notes, alignment, &note);) {
        if (note.type == NT_GNU_BUILD_ID && str_is(note.owner, "GNU"))
            return add_hexadecimal(table, note.contents);
    }
    return 0;
}

// Sections come first: in a debug file, the segments describe bytes that are no longer there.
static uint32_t add_build_id(const struct elf_file *file, struct table_writer *table) {
    uint32_t id = 0;
    VECTOR_FOR_EACH(section, &file->sections) {
        if (!id && section->header.sh_type == SHT_NOTE)
            id = add_build_id_from(elf_section_bytes(file, section), section->header.sh_addralign, table);
    }
    VECTOR_FOR_EACH(segment, &file->segments) {
        if (!id && segment->p_type == PT_NOTE)
            id = add_build_id_from(elf_segment_bytes(file, segment), segment->p_align, table);
    }
    return id;
}

static void add_probes(const struct elf_file *file, struct table_writer *table) {
    const struct elf_section *base = elf_find_section(file, ".stapsdt.base");
    struct cursor notes = elf_section_bytes(file, elf_find_section(file, ".note.stapsdt"));
    for (struct note note; next_note(&notes, 4, &note);) {
        if (note.type != NOTE_STAPSDT || !str_is(note.owner, "stapsdt"))
            continue;
        struct probe_record probe = {.address = cursor_u64(&note.contents)};
        // A prelinked file has moved since the note was written.
        uint64_t noted_base = cursor_u64(&note.contents);
        uint64_t shift = base && noted_base ? base->header.sh_addr - noted_base : 0;
        probe.address += shift;
        probe.semaphore = cursor_u64(&note.contents);
        probe.semaphore += probe.semaphore ? shift : 0;
        probe.provider = table_share_string(table, cursor_string(&note.contents));
        probe.name = table_share_string(table, cursor_string(&note.contents));
        probe.arguments = table_share_string(table, cursor_string(&note.contents));
        if (!note.contents.failed)
            TABLE_ADD(table, LAYOUT_PROBES, probe);
    }
}

static void add_debug_links(const struct elf_file *file, struct facts_record *facts, struct table_writer *table) {
    facts->has_dwarf = elf_find_section(file, ".debug_info") || elf_find_section(file, ".zdebug_info");
    struct cursor link = elf_section_bytes(file, elf_find_section(file, ".gnu_debuglink"));
    facts->debug_link = table_add_string(table, str_basename(cursor_string(&link)));
    link = elf_section_bytes(file, elf_find_section(file, ".gnu_debugaltlink"));
    facts->alt_link = table_add_string(table, cursor_string(&link));
    facts->alt_build_id = add_hexadecimal(table, cursor_slice(&link, cursor_left(&link)));
}

static void add_facts(const struct elf_file *file, struct table_writer *table) {
    struct facts_record facts = {.entry = file->header.e_entry, .build_id = add_build_id(file, table)};
    const Elf64_Phdr *tls = elf_find_segment(file, PT_TLS);
    if (tls) {
        facts.tls_address = tls->p_vaddr;
        facts.tls_size = tls->p_memsz;
        facts.tls_alignment = tls->p_align;
    }
    uint64_t soname = elf_dynamic_value(file, DT_SONAME);
    if (soname)
        facts.soname =
            table_add_string(table, elf_string(elf_bytes_at(file, elf_dynamic_value(file, DT_STRTAB)), soname));
    facts.interpreter =
        table_add_string(table, elf_string(elf_segment_bytes(file, elf_find_segment(file, PT_INTERP)), 0));
    facts.go_version = table_add_string(table, go_version(file));
    add_debug_links(file, &facts, table);
    TABLE_ADD(table, LAYOUT_FACTS, facts);
}

void make_layout(const struct elf_file *file, struct table_writer *table) {
    add_facts(file, table);
    add_probes(file, table);
    VECTOR_FOR_EACH(header, &file->segments) {
        struct object_segment segment = {header->p_vaddr, header->p_offset, header->p_filesz, header->p_memsz,
                                         header->p_flags};
        if (header->p_type == PT_LOAD)
            TABLE_ADD(table, LAYOUT_SEGMENTS, segment);
    }
    VECTOR_FOR_EACH(section, &file->sections) {
        const Elf64_Shdr *header = &section->header;
        struct section_record record = {header->sh_flags & SHF_ALLOC ? header->sh_addr : 0, header->sh_offset,
                                        header->sh_size, table_share_string(table, str_from(section->name))};
        TABLE_ADD(table, LAYOUT_SECTIONS, record);
    }
}
