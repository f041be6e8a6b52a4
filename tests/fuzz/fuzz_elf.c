// Every table that wick's own code makes of an ELF file or a .NET image. DWARF is libdw's to parse.
#include "object/parse/makers.h"
#include "object_input.h"

static void check_and_free(struct table_writer *table) {
    AUTO_BUFFER struct buffer bytes = {0};
    table_write(table, &bytes);
    if (!table_check(bytes.data, bytes.length))
        abort();
    table_writer_free(table);
    *table = (struct table_writer){0};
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
    struct table_writer table = {0};
    make_layout(&file, &table);
    check_and_free(&table);
    make_exports(&file, &table);
    check_and_free(&table);
    make_symbols(&file, &no_debug_file, &table);
    check_and_free(&table);
    make_unwind(&file, &no_debug_file, &table);
    check_and_free(&table);
    elf_file_close(&file);
    return 0;
}
