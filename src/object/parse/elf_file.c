#include "object/parse/elf_file.h"

#include "object/parse/dotnet_image.h"

#include <errno.h>

// Look-ups are linear. Linked programs have a few dozen of each.
enum {
    MAX_SEGMENTS = 256,
    MAX_SECTIONS = 1 << 16
};

static void read_sections(struct elf_file *file) {
    size_t count = 0, names = 0;
    if (elf_getshdrnum(file->elf, &count) != 0 || elf_getshdrstrndx(file->elf, &names) != 0)
        return;
    for (size_t i = 0; i < MIN(count, MAX_SECTIONS); i++) {
        Elf_Scn *handle = elf_getscn(file->elf, i);
        const Elf64_Shdr *header = handle ? elf64_getshdr(handle) : NULL;
        if (!header)
            return;
        struct elf_section section = {.handle = handle};
        memcpy(&section.header, header, sizeof(section.header));
        section.name = elf_strptr(file->elf, names, section.header.sh_name);
        section.name = section.name ? section.name : "";
        vector_push(&file->sections, section);
    }
}

static void read_segments(struct elf_file *file) {
    struct cursor cursor = cursor_over(file->bytes.data, file->bytes.length);
    cursor_seek(&cursor, file->header.e_phoff);
    Elf64_Phdr segment;
    for (size_t i = 0; i < MIN(file->header.e_phnum, MAX_SEGMENTS); i++) {
        if (take_record(&cursor, &segment, sizeof(segment)))
            vector_push(&file->segments, segment);
    }
}

static struct error *read_headers(struct elf_file *file) {
    if (!file->elf)
        return error_new("malformed ELF file: %s", elf_errmsg(-1));
    file->bytes.data = elf_rawfile(file->elf, &file->bytes.length);
    struct cursor cursor = cursor_over(file->bytes.data, file->bytes.data ? file->bytes.length : 0);
    if (cursor_left(&cursor) && dotnet_image_read_headers(file))
        return NULL;
    if (elf_kind(file->elf) != ELF_K_ELF || !take_record(&cursor, &file->header, sizeof(file->header)))
        return error_new("not an ELF file");
    if (file->header.e_ident[EI_CLASS] != ELFCLASS64 || file->header.e_ident[EI_DATA] != ELFDATA2LSB ||
        (file->header.e_machine != EM_X86_64 && file->header.e_machine != EM_NONE))
        return error_new("not an x86-64 ELF file");
    read_segments(file);
    read_sections(file);
    if (!file->segments.count && !file->sections.count)
        return error_new("malformed ELF file: it has neither segments nor sections");
    return NULL;
}

static struct error *finish_opening(struct elf_file *file) {
    struct error *error = read_headers(file);
    if (error)
        elf_file_close(file);
    return error;
}

struct error *elf_file_open(struct elf_file *file, int fd) {
    elf_version(EV_CURRENT);
    *file = (struct elf_file){.fd = dup(fd)};
    if (file->fd < 0)
        return error_errno(errno, "cannot read it");
    file->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
    if (!file->elf)
        close(file->fd);
    return finish_opening(file);
}

struct error *elf_file_open_memory(struct elf_file *file, char *bytes, size_t size) {
    elf_version(EV_CURRENT);
    *file = (struct elf_file){.fd = -1, .elf = elf_memory(bytes, size)};
    return finish_opening(file);
}

void elf_file_close(struct elf_file *file) {
    if (file->elf) {
        elf_end(file->elf);
        close_descriptor(&file->fd);
    }
    vector_free(&file->sections);
    vector_free(&file->segments);
    *file = (struct elf_file){0};
}

const struct elf_section *elf_find_section(const struct elf_file *file, const char *name) {
    VECTOR_FOR_EACH(section, &file->sections) {
        if (section->header.sh_type != SHT_NOBITS && strcmp(section->name, name) == 0)
            return section;
    }
    return NULL;
}

const Elf64_Phdr *elf_find_segment(const struct elf_file *file, uint32_t type) {
    VECTOR_FOR_EACH(segment, &file->segments) {
        if (segment->p_type == type)
            return segment;
    }
    return NULL;
}

static struct cursor file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size) {
    if (offset >= file->bytes.length)
        return cursor_over(NULL, 0);
    return cursor_over(file->bytes.data + offset, MIN(size, file->bytes.length - offset));
}

struct cursor elf_section_bytes(const struct elf_file *file, const struct elf_section *section) {
    if (!section || section->header.sh_type == SHT_NOBITS)
        return cursor_over(NULL, 0);
    if (!(section->header.sh_flags & SHF_COMPRESSED))
        return file_bytes(file, section->header.sh_offset, section->header.sh_size);
    const Elf_Data *data = elf_compress(section->handle, 0, 0) == 1 ? elf_getdata(section->handle, NULL) : NULL;
    return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

struct cursor elf_segment_bytes(const struct elf_file *file, const Elf64_Phdr *segment) {
    return segment ? file_bytes(file, segment->p_offset, segment->p_filesz) : cursor_over(NULL, 0);
}

struct cursor elf_bytes_at(const struct elf_file *file, uint64_t address) {
    VECTOR_FOR_EACH(segment, &file->segments) {
        uint64_t skipped = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && skipped < segment->p_filesz)
            return file_bytes(file, segment->p_offset + skipped, segment->p_filesz - skipped);
    }
    return cursor_over(NULL, 0);
}

uint64_t elf_dynamic_value(const struct elf_file *file, int64_t tag) {
    struct cursor cursor = elf_segment_bytes(file, elf_find_segment(file, PT_DYNAMIC));
    for (Elf64_Dyn entry; take_record(&cursor, &entry, sizeof(entry)) && entry.d_tag != DT_NULL;) {
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    }
    return 0;
}

struct str elf_string(struct cursor strings, uint64_t offset) {
    cursor_seek(&strings, offset);
    return cursor_string(&strings);
}

// The dynamic section does not say how many symbols there are, but the loader's hash tables do.
static size_t count_dynamic_symbols(const struct elf_file *file) {
    uint64_t classic = elf_dynamic_value(file, DT_HASH), gnu = elf_dynamic_value(file, DT_GNU_HASH);
    if (!classic && !gnu)
        return 0;
    struct cursor table = elf_bytes_at(file, classic ? classic : gnu);
    uint32_t bucket_count = cursor_u32(&table);
    uint32_t first = cursor_u32(&table);
    if (classic)
        return first;
    cursor_bytes(&table, (uint64_t)cursor_u32(&table) * 8 + 4); // the Bloom filter
    uint32_t last = first;
    for (uint32_t i = 0; i < bucket_count && !table.failed; i++) {
        uint32_t start = cursor_u32(&table);
        last = MAX(last, start);
    }
    cursor_bytes(&table, (uint64_t)(last - first) * 4);
    while (!table.failed && !(cursor_u32(&table) & 1))
        last++;
    return (size_t)last + 1;
}

struct elf_symbols elf_symbols_of(const struct elf_file *file, uint32_t type) {
    struct elf_symbols symbols = {cursor_over(NULL, 0), cursor_over(NULL, 0), 0};
    VECTOR_FOR_EACH(section, &file->sections) {
        if (section->header.sh_type == type && section->header.sh_link < file->sections.count) {
            symbols.entries = elf_section_bytes(file, section);
            symbols.strings = elf_section_bytes(file, &file->sections.items[section->header.sh_link]);
            symbols.count = cursor_left(&symbols.entries) / sizeof(Elf64_Sym);
            return symbols;
        }
    }
    if (type == SHT_DYNSYM && elf_dynamic_value(file, DT_SYMTAB)) {
        symbols.entries = elf_bytes_at(file, elf_dynamic_value(file, DT_SYMTAB));
        symbols.strings = elf_bytes_at(file, elf_dynamic_value(file, DT_STRTAB));
        size_t count = count_dynamic_symbols(file);
        symbols.count = MIN(count, cursor_left(&symbols.entries) / sizeof(Elf64_Sym));
    }
    return symbols;
}

Elf64_Sym elf_symbol_at(const struct elf_symbols *symbols, uint64_t index) {
    Elf64_Sym symbol = {0};
    if (index < symbols->count)
        memcpy(&symbol, symbols->entries.start + index * sizeof(symbol), sizeof(symbol));
    return symbol;
}
