// Arbitrary bytes as .eh_frame, as .debug_frame and as code without either. The rows must come out in order.
#include "object/parse/makers.h"
#include "object/parse/unwind_builder.h"
#include "object_input.h"

static void check_rows(struct unwind_builder *builder) {
    struct table_writer table = {0};
    unwind_write(builder, &table);
    const struct unwind_row *rows = (const void *)table.arrays[UNWIND_ROWS].data;
    for (size_t i = 1; i < table.arrays[UNWIND_ROWS].length / sizeof(*rows); i++) {
        if (rows[i].pc <= rows[i - 1].pc)
            abort();
    }
    table_writer_free(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct unwind_builder builder = {0};
    struct elf_file file = file_of_one_section(".eh_frame", data, size);
    unwind_add_eh_frame(&builder, &file);
    unwind_settle(&builder);
    file.sections.items[0].name = ".debug_frame";
    unwind_add_debug_frame(&builder, &file);
    unwind_settle(&builder);
    unwind_add_bare_code(&builder, &(struct bare_code){0x1000, cursor_over(data, size), 0x1010, &(u64_vector){0}});
    check_rows(&builder);
    elf_file_close(&file);
    return 0;
}
