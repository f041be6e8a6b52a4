// Arbitrary bytes as Go's table, its module data and its code.
#include "object/parse/makers.h"
#include "object_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct elf_file file = file_of_one_section(".gopclntab", data, size), no_debug_file = {0};
    struct table_writer symbols = {0}, unwind = {0}, lines = {0};
    make_symbols(&file, &no_debug_file, &symbols);
    make_go_lines(&file, 0, &lines);
    // Code outside Go's functions is another target's.
    file.segments.items[0].p_flags = PF_R | PF_W;
    make_unwind(&file, &no_debug_file, &unwind);
    table_writer_free(&symbols);
    table_writer_free(&unwind);
    table_writer_free(&lines);
    elf_file_close(&file);
    return 0;
}
