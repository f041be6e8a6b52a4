// An ELF file in memory, with bounded access to its sections, segments and symbols.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"

#include <libelf.h>

struct elf_section {
    const char *name;
    Elf64_Shdr header;
    Elf_Scn *handle;
};

// All zeros is a file with nothing in it.
struct elf_file {
    Elf *elf;
    int fd;
    struct str bytes;
    Elf64_Ehdr header;
    VECTOR(struct elf_section) sections; // by their number
    VECTOR(Elf64_Phdr) segments;
    // A precompiled .NET image is presented as a file with segments alone, and with this table of its functions.
    struct str image_functions;
};

// `fd` stays the caller's, and `bytes` must outlive the file. A failure leaves all zeros.
MUST_USE struct error *elf_file_open(struct elf_file *file, int fd);
MUST_USE struct error *elf_file_open_memory(struct elf_file *file, char *bytes, size_t size);
void elf_file_close(struct elf_file *file);

// NULL unless the file holds the section's bytes.
const struct elf_section *elf_find_section(const struct elf_file *file, const char *name);
const Elf64_Phdr *elf_find_segment(const struct elf_file *file, uint32_t type);

// These give no bytes for NULL and for what lies outside the file. Compressed sections are unpacked.
struct cursor elf_section_bytes(const struct elf_file *file, const struct elf_section *section);
struct cursor elf_segment_bytes(const struct elf_file *file, const Elf64_Phdr *segment);
// From `address` to the end of its segment.
struct cursor elf_bytes_at(const struct elf_file *file, uint64_t address);

// The value of a DT_ tag, or 0.
uint64_t elf_dynamic_value(const struct elf_file *file, int64_t tag);
// The string at `offset` of a string table, or "".
struct str elf_string(struct cursor strings, uint64_t offset);

struct elf_symbols {
    struct cursor entries, strings;
    size_t count;
};

// `type` is SHT_SYMTAB or SHT_DYNSYM. The second is found without section headers too.
struct elf_symbols elf_symbols_of(const struct elf_file *file, uint32_t type);
// Zeros past the end.
Elf64_Sym elf_symbol_at(const struct elf_symbols *symbols, uint64_t index);

// Takes the next whole record, if there is one.
static inline bool take_record(struct cursor *cursor, void *record, size_t size) {
    struct str bytes = cursor_bytes(cursor, size);
    memcpy(record, bytes.data, bytes.length);
    return bytes.length == size;
}
