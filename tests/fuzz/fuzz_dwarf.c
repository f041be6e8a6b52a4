// The tables of units, lines and inlined calls. The input is a debug file's sections with a mark between them, so that
// a mutation which changes one's length leaves the others whole.
#include "object/parse/makers.h"
#include "object_input.h"

#define MARK "<section>"

static const char *const section_names[] = {".debug_info",     ".debug_abbrev",      ".debug_line",
                                            ".debug_str",      ".debug_line_str",    ".debug_ranges",
                                            ".debug_rnglists", ".debug_str_offsets", ".debug_addr"};

enum {
    NAMES_SECTION = 1,
    FIRST_DEBUG_SECTION,
    SECTION_COUNT = FIRST_DEBUG_SECTION + ARRAY_SIZE(section_names)
};

struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[SECTION_COUNT];
};

static void build_debug_file(struct str input, struct buffer *out) {
    struct headers headers = {{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct headers, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = NAMES_SECTION,
    }};
    AUTO_BUFFER struct buffer names = {0};
    buffer_add_char(&names, '\0');
    buffer_add_bytes(out, &headers, sizeof(headers));
    for (size_t i = 0; i < ARRAY_SIZE(section_names); i++) {
        struct str section = str_head(input, str_find(input, MARK));
        input = str_skip(input, section.length + strlen(MARK));
        headers.sections[FIRST_DEBUG_SECTION + i] =
            (Elf64_Shdr){(uint32_t)names.length, SHT_PROGBITS, .sh_offset = out->length, .sh_size = section.length};
        buffer_add_bytes(&names, section_names[i], strlen(section_names[i]) + 1);
        buffer_add_str(out, section);
    }
    headers.sections[NAMES_SECTION] = (Elf64_Shdr){0, SHT_STRTAB, .sh_offset = out->length, .sh_size = names.length};
    buffer_add_str(out, buffer_str(&names));
    memcpy(out->data, &headers, sizeof(headers));
}

static void make_tables(Dwarf *dwarf) {
    struct table_writer units = {0}, lines = {0};
    make_units(dwarf, &units);
    const struct unit_record *records = (const void *)units.arrays[UNITS_RANGES].data;
    for (size_t i = 0; i < units.arrays[UNITS_RANGES].length / sizeof(*records); i++) {
        if (i > 0 && records[i].start < records[i - 1].end)
            abort();
        if (i > 0 && records[i].offset == records[i - 1].offset)
            continue;
        make_lines(dwarf, records[i].offset, &lines);
        check_and_free_table(&lines);
    }
    check_and_free_table(&units);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_BUFFER struct buffer bytes = {0};
    build_debug_file((struct str){(const char *)data, size}, &bytes);
    struct parsed_object object = {0};
    if (elf_file_open_memory(&object.files[FILE_DEBUG], bytes.data, bytes.length))
        abort();
    struct error *error = open_dwarf(&object);
    if (!error)
        make_tables(object.dwarf);
    error_free(error);
    dwarf_end(object.dwarf);
    elf_file_close(&object.files[FILE_DEBUG]);
    return 0;
}
