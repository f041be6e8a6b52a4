// Go's own table of functions, .gopclntab, which survives stripping because the runtime needs it.
// The layouts are those of Go 1.18 and later: runtime/symtab.go and internal/abi/symtab.go in Go's source.
#pragma once

#include "object/parse/elf_file.h"

struct go_table {
    const struct elf_file *file;
    uint64_t address;
    uint64_t text;        // what functions' offsets count from
    uint64_t module;      // the runtime's `moduledata`, or 0
    bool has_start_lines; // from Go 1.20, which also shortened the records of inlined calls
    size_t function_count;
    struct cursor names, unit_files, file_names, values, functions;
};

enum {
    GO_FLAG_ASSEMBLY = 4,
    GO_FLAG_TOP_FRAME = 1,
    GO_FLAG_WRITES_SP = 2
};

struct go_function {
    uint64_t start, end;
    struct str name;
    uint8_t flags;
    uint32_t unit;
    // Tables of values by pc, 0 when absent.
    uint32_t stack_depths, files, lines, inline_indexes;
    uint32_t inline_tree; // from `moduledata.gofunc`, or UINT32_MAX
};

// Such as "go1.22.3"; "go" if the file has only the table; otherwise "".
struct str go_version(const struct elf_file *file);

bool go_table_open(const struct elf_file *file, struct go_table *table);
bool go_function_at(const struct go_table *table, size_t index, struct go_function *function);
// The first of that name, which is the function itself and not its wrapper for the other calling convention.
bool go_find_function(const struct go_table *table, const char *name, struct go_function *function);
// `moduledata.gofunc`, or 0.
uint64_t go_function_data(const struct go_table *table);

static inline bool go_is_signal_return(struct str name) {
    return str_is(name, "runtime.sigreturn__sigaction") || str_is(name, "runtime.sigreturn");
}

// A reader of one table of values. After go_values_next(), `value` holds from `start` to `end`.
struct go_values {
    struct cursor bytes;
    uint64_t start, end;
    int32_t value;
};

struct go_values go_values_of(const struct go_table *table, const struct go_function *function, uint32_t offset);
bool go_values_next(struct go_values *values);
