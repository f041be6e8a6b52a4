// One function for each kind of table. They make what they can of a damaged file, which may be an empty table.
#pragma once

#include "object/parse/elf_file.h"
#include "object/worker.h"

#include <elfutils/libdw.h>

struct parsed_object {
    uint64_t id;
    struct elf_file files[FILE_COUNT]; // all zeros where there is none
    Dwarf *dwarf, *alt_dwarf;
};

void make_layout(const struct elf_file *file, struct table_writer *table);
void make_exports(const struct elf_file *file, struct table_writer *table);
void make_symbols(const struct elf_file *file, const struct elf_file *debug, struct table_writer *table);
void make_unwind(const struct elf_file *file, const struct elf_file *debug, struct table_writer *table);
void make_go_lines(const struct elf_file *file, uint64_t block, struct table_writer *table);

MUST_USE struct error *open_dwarf(struct parsed_object *object);
void make_units(Dwarf *dwarf, struct table_writer *table);
void make_lines(Dwarf *dwarf, uint64_t unit_offset, struct table_writer *table);

// Visits the stubs through which the file calls other libraries, with the names of the functions that they lead to.
void visit_plt_stubs(const struct elf_file *file,
                     void (*visit)(void *context, uint64_t address, uint64_t size, struct str target), void *context);
