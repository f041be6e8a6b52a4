// Gathers unwind rules a function at a time, from sources in falling order of trust, and writes them as one table.
#pragma once

#include "object/parse/elf_file.h"
#include "object/table.h"
#include "walk/registers_x86_64.h"
#include "walk/rule.h"

struct unwind_span {
    uint32_t start, end; // from the base
    uint32_t first_row, row_count;
};

struct unwind_builder {
    uint64_t base;
    VECTOR(struct unwind_row) rows;
    VECTOR(struct unwind_span) spans;
    size_t settled; // the spans of earlier sources, which are in order
};

// Starts a function. Returns false, and wants no rows, if an earlier source has described it.
bool unwind_begin_function(struct unwind_builder *builder, uint64_t start, uint64_t end);
// Addresses rise within a function. A second rule for one address replaces the first.
void unwind_add_rule(struct unwind_builder *builder, uint64_t address, struct unwind_rule rule);
// Ends a source.
void unwind_settle(struct unwind_builder *builder);
// Also frees the builder.
void unwind_write(struct unwind_builder *builder, struct table_writer *table);

// The sources.
bool unwind_add_go(struct unwind_builder *builder, const struct elf_file *file);
void unwind_add_eh_frame(struct unwind_builder *builder, const struct elf_file *file);
void unwind_add_debug_frame(struct unwind_builder *builder, const struct elf_file *file);

// Code that no table describes.
struct bare_code {
    uint64_t address;
    struct cursor bytes;
    uint64_t entry_point;
    const u64_vector *function_starts; // those that symbols give, anywhere in the file, in order
};

// Works the rules out from the instructions.
void unwind_add_bare_code(struct unwind_builder *builder, const struct bare_code *code);
