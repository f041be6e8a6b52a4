// What the fuzz targets of src/object share.
#pragma once

#include "object/parse/elf_file.h"
#include "object/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A file that is one section, loaded at address 0x1000, so that every mutation lands in that section's parser.
// Free it with elf_file_close().
static inline struct elf_file file_of_one_section(const char *name, const uint8_t *data, size_t size) {
    enum {
        ADDRESS = 0x1000
    };
    struct elf_file file = {.bytes = {(const char *)data, size}};
    Elf64_Shdr section = {.sh_type = SHT_PROGBITS, .sh_addr = ADDRESS, .sh_size = size};
    vector_push(&file.sections, (struct elf_section){name, section});
    vector_push(&file.segments, (Elf64_Phdr){PT_LOAD, PF_R | PF_W | PF_X, .p_vaddr = ADDRESS, .p_filesz = size});
    return file;
}

// Whatever a parser makes must pass the check that wick gives it on arrival. The writer is left empty.
static inline void check_and_free_table(struct table_writer *table) {
    AUTO_BUFFER struct buffer bytes = {0};
    table_write(table, &bytes);
    if (!table_check(bytes.data, bytes.length))
        abort();
    table_writer_free(table);
    *table = (struct table_writer){0};
}
