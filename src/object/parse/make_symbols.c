// Merges an object's symbols from wherever they are kept.
#include "object/parse/makers.h"

#include "base/hash.h"
#include "object/parse/go_variables.h"

#include <lzma.h>

enum {
    MAX_SYMBOL_SIZE = (1 << 30) - 1,
    MAX_MINI_DEBUG_SIZE = 256 << 20,
    UNPACK_STEP = 1 << 18
};

struct candidate {
    uint64_t address;
    const char *name;
    uint32_t length;
    uint32_t size;
    uint32_t rank; // among aliases, the lowest gives the function its name
    uint8_t type;
    bool is_local;
};

struct collection {
    VECTOR(struct candidate) symbols;
    struct arena names;
};

// Of `__GI___libc_free`, `cfree` and `free`, people know the last.
static uint32_t rank_alias(struct str name, const Elf64_Sym *symbol) {
    uint32_t underscores = 0;
    while (underscores < MIN(name.length, 7) && name.data[underscores] == '_')
        underscores++;
    // The vDSO's aliases would be mistaken for libc's functions, which call them.
    if (str_starts_with(name, "__vdso_"))
        return 0;
    uint32_t is_label = symbol->st_size == 0;
    uint32_t is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
    return is_label << 30 | is_local << 29 | underscores << 24 | (uint32_t)MIN(name.length, 0xffff);
}

static bool classify(const struct elf_file *file, const Elf64_Sym *symbol, uint8_t *type) {
    const Elf64_Shdr *section =
        symbol->st_shndx < file->sections.count ? &file->sections.items[symbol->st_shndx].header : NULL;
    switch (ELF64_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        *type = SYMBOL_FUNCTION;
        return true;
    case STT_NOTYPE: // Assembly often leaves the type out. The linker's own markers lie at the ends of sections.
        *type = section && (section->sh_flags & SHF_EXECINSTR) && symbol->st_value - section->sh_addr < section->sh_size
                    ? SYMBOL_FUNCTION
                    : SYMBOL_DATA;
        return true;
    case STT_OBJECT:
        *type = SYMBOL_DATA;
        return true;
    case STT_TLS:
        *type = SYMBOL_THREAD_LOCAL;
        return true;
    default:
        return false;
    }
}

static void collect(struct collection *all, const struct elf_file *file, uint32_t table_type) {
    struct elf_symbols symbols = elf_symbols_of(file, table_type);
    for (size_t i = 1; i < symbols.count; i++) {
        Elf64_Sym symbol = elf_symbol_at(&symbols, i);
        struct str versioned = str_head(elf_string(symbols.strings, symbol.st_name), MAX_MANGLED_NAME);
        struct str name = str_take_until(&versioned, '@');
        struct candidate candidate = {symbol.st_value, name.data, (uint32_t)name.length,
                                      (uint32_t)MIN(symbol.st_size, MAX_SYMBOL_SIZE), rank_alias(name, &symbol)};
        candidate.is_local = ELF64_ST_BIND(symbol.st_info) == STB_LOCAL;
        if (!name.length || symbol.st_shndx == SHN_UNDEF || !classify(file, &symbol, &candidate.type))
            continue;
        vector_push(&all->symbols, candidate);
    }
}

static void collect_plt_stub(void *context, uint64_t address, uint64_t size, struct str target) {
    struct collection *all = context;
    AUTO_FREE char *text = xasprintf("%.*s@plt", STR_ARG(str_head(target, MAX_MANGLED_NAME)));
    struct str name = arena_copy(&all->names, str_from(text));
    vector_push(&all->symbols,
                (struct candidate){address, name.data, (uint32_t)name.length, (uint32_t)size, 0, SYMBOL_FUNCTION});
}

static void collect_go(struct collection *all, const struct elf_file *file) {
    struct go_table go;
    if (!go_table_open(file, &go))
        return;
    struct go_function function;
    for (size_t i = 0; i < go.function_count && go_function_at(&go, i, &function); i++) {
        // A signal handler returns to this one's first byte, and a return address is named by the byte before it.
        uint64_t lead = go_is_signal_return(function.name);
        struct str name = str_head(function.name, MAX_MANGLED_NAME);
        uint32_t size = (uint32_t)MIN(function.end - function.start + lead, MAX_SYMBOL_SIZE);
        vector_push(&all->symbols, (struct candidate){function.start - lead, name.data, (uint32_t)name.length, size, 0,
                                                      SYMBOL_GO_FUNCTION});
    }
    struct go_variable variables[GO_VARIABLE_COUNT];
    go_find_variables(&go, variables);
    // As local symbols, they give way to the linker's own.
    for (const struct go_variable *variable = variables; variable < variables + GO_VARIABLE_COUNT; variable++) {
        if (variable->address)
            vector_push(&all->symbols, (struct candidate){variable->address, variable->name,
                                                          (uint32_t)strlen(variable->name), .is_local = true});
    }
}

// MiniDebugInfo is an ELF file that holds just a symbol table, packed with xz into a section.
static void open_mini_debug(const struct elf_file *file, struct buffer *bytes, struct elf_file *mini) {
    struct cursor packed = elf_section_bytes(file, elf_find_section(file, ".gnu_debugdata"));
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!cursor_left(&packed) || lzma_stream_decoder(&stream, MAX_MINI_DEBUG_SIZE, 0) != LZMA_OK)
        return;
    stream.next_in = packed.at;
    stream.avail_in = cursor_left(&packed);
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && bytes->length < MAX_MINI_DEBUG_SIZE) {
        stream.next_out = (uint8_t *)buffer_reserve(bytes, UNPACK_STEP);
        stream.avail_out = UNPACK_STEP;
        result = lzma_code(&stream, LZMA_FINISH);
        bytes->length = stream.total_out;
    }
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        error_free(elf_file_open_memory(mini, bytes->data, bytes->length));
}

static struct str name_of(const struct candidate *symbol) {
    return (struct str){symbol->name, symbol->length};
}

static int by_address_and_rank(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : str_compare(name_of(a), name_of(b));
}

// Global symbols go in first, so that a look-up finds them before a static one of the same name.
static void write_name_index(const struct collection *all, struct table_writer *table) {
    size_t size = 4;
    while (size < all->symbols.count * 3 / 2)
        size *= 2;
    AUTO_VECTOR u32_vector slots = {0};
    vector_resize(&slots, size);
    for (int is_local = 0; is_local <= 1; is_local++) {
        for (size_t i = 0; i < all->symbols.count; i++) {
            const struct candidate *symbol = &all->symbols.items[i];
            if (symbol->is_local != is_local)
                continue;
            size_t slot = hash_bytes(symbol->name, symbol->length) & (size - 1);
            while (slots.items[slot] &&
                   !str_equal(name_of(&all->symbols.items[slots.items[slot] - 1]), name_of(symbol)))
                slot = (slot + 1) & (size - 1);
            if (!slots.items[slot])
                slots.items[slot] = (uint32_t)i + 1;
        }
    }
    TABLE_ADD_ALL(table, SYMBOLS_BY_NAME, &slots);
}

static void write_symbols(struct collection *all, struct table_writer *table) {
    uint32_t kept = 0;
    struct candidate last_function = {0};
    VECTOR_FOR_EACH(symbol, &all->symbols) {
        if (kept && by_address_and_rank(symbol, &all->symbols.items[kept - 1]) == 0)
            continue;
        struct symbol_record record = {symbol->address, table_add_string(table, name_of(symbol)), symbol->size,
                                       symbol->type};
        TABLE_ADD(table, SYMBOLS_ALL, record);
        // The linker's names for Go's functions are not Go's own.
        uint64_t into_last = symbol->address - last_function.address;
        bool is_hidden = last_function.name &&
                         (into_last == 0 || (last_function.type == SYMBOL_GO_FUNCTION &&
                                             symbol->type != SYMBOL_GO_FUNCTION && into_last < last_function.size));
        if (symbol->type >= SYMBOL_FUNCTION && !is_hidden) {
            TABLE_ADD(table, SYMBOLS_FUNCTIONS, kept);
            last_function = *symbol;
        }
        all->symbols.items[kept++] = *symbol;
    }
    all->symbols.count = kept;
    write_name_index(all, table);
    vector_free(&all->symbols);
    arena_free(&all->names);
}

void make_exports(const struct elf_file *file, struct table_writer *table) {
    struct collection all = {0};
    collect(&all, file, SHT_DYNSYM);
    write_symbols(&all, table);
}

void make_symbols(const struct elf_file *file, const struct elf_file *debug, struct table_writer *table) {
    struct collection all = {0};
    AUTO_BUFFER struct buffer mini_bytes = {0};
    CLEANUP(elf_file_close) struct elf_file mini = {0};
    const struct elf_file *fullest = elf_symbols_of(debug, SHT_SYMTAB).count ? debug : file;
    if (!elf_symbols_of(fullest, SHT_SYMTAB).count) {
        open_mini_debug(file, &mini_bytes, &mini);
        fullest = &mini;
    }
    collect(&all, fullest, SHT_SYMTAB);
    // A full table repeats the dynamic one. MiniDebugInfo leaves out what that has.
    if (fullest == &mini || elf_symbols_of(fullest, SHT_SYMTAB).count < elf_symbols_of(file, SHT_DYNSYM).count)
        collect(&all, file, SHT_DYNSYM);
    visit_plt_stubs(file, collect_plt_stub, &all);
    collect_go(&all, file);
    vector_sort(&all.symbols, by_address_and_rank);
    write_symbols(&all, table);
}
