// Every table that wick's own code makes of an ELF file or a .NET image. An odd-sized one is its own debug file.
#include "object/parse/makers.h"
#include "object_input.h"

// Decoding the whole file as code would take four fifths of the time, and is fuzz_cfi's job. Absurd sizes stay.
static void shorten_code(struct elf_file *file) {
    const uint64_t enough = 160;
    bool has_code_section = false;
    VECTOR_FOR_EACH(section, &file->sections) {
        Elf64_Shdr *header = &section->header;
        has_code_section |= (header->sh_flags & SHF_EXECINSTR) != 0;
        if ((header->sh_flags & SHF_EXECINSTR) && header->sh_size <= UINT32_MAX)
            header->sh_size = MIN(header->sh_size, enough);
    }
    VECTOR_FOR_EACH(segment, &file->segments)
        if (!has_code_section && (segment->p_flags & PF_X) && segment->p_filesz <= UINT32_MAX)
            segment->p_filesz = MIN(segment->p_filesz, enough);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *copy = xmalloc(size + 1);
    memcpy(copy, data, size);
    struct elf_file file, no_debug_file = {0};
    struct error *error = elf_file_open_memory(&file, copy, size);
    error_free(error);
    if (error)
        return 0;
    // Unpacking is libelf's, and takes whatever memory the file asks for; the worker has a limit for that.
    VECTOR_FOR_EACH(section, &file.sections)
        section->header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    const struct elf_file *debug = size % 2 ? &file : &no_debug_file;
    struct table_writer table = {0};
    make_layout(&file, &table);
    check_and_free_table(&table);
    make_exports(&file, &table);
    check_and_free_table(&table);
    make_symbols(&file, debug, &table);
    check_and_free_table(&table);
    if (!file.image_functions.length)
        shorten_code(&file);
    make_unwind(&file, debug, &table);
    check_and_free_table(&table);
    elf_file_close(&file);
    return 0;
}
