// An object's unwind table: Go's own tables first, then CFI, and for code that has neither, its instructions.
#include "object/parse/makers.h"

#include "object/parse/dotnet_image.h"

// Decoding takes about 150 ms a megabyte. In a large program that has CFI, what lacks it is start-up code, which is
// small, or tables and a VM's builtins, which do not need it.
enum {
    BARE_CODE_BUDGET = 8 << 20,
    LEFTOVERS_BUDGET = 64 << 10,
    FUNCTIONS_OF_LARGE_PROGRAM = 10000,
};

struct gap {
    uint64_t start, end;
};

typedef VECTOR(struct gap) gaps;

static int by_value(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static int smallest_first(const void *left, const void *right) {
    const struct gap *a = left, *b = right;
    return COMPARE(a->end - a->start, b->end - b->start);
}

static void collect_function_starts(const struct elf_file *file, uint32_t type, const gaps *wanted,
                                    u64_vector *starts) {
    struct elf_symbols symbols = elf_symbols_of(file, type);
    for (size_t i = 1; i < symbols.count; i++) {
        Elf64_Sym symbol = elf_symbol_at(&symbols, i);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        size_t below = records_up_to(wanted->items, wanted->count, sizeof(struct gap), symbol.st_value);
        // A function's cold part is entered with its frame in place.
        if (below && symbol.st_value < wanted->items[below - 1].end &&
            !str_contains(elf_string(symbols.strings, symbol.st_name), ".cold"))
            vector_push(starts, symbol.st_value);
    }
}

// Compilers pad with int3 and with nops of several lengths, which are made of these bytes.
static bool is_padding(struct cursor bytes, uint64_t size) {
    static const char padding[] = "\xcc\x90\x66\x2e\x0f\x1f\x40\x44\x80\x84";
    for (uint64_t i = 0; i < size && !bytes.failed; i++) {
        if (!memchr(padding, cursor_u8(&bytes), sizeof(padding)))
            return false;
    }
    return true;
}

static void find_gaps_in(const struct unwind_builder *builder, const struct elf_file *file, struct gap code,
                         gaps *found) {
    uint64_t at = code.start;
    for (size_t i = 0; i <= builder->spans.count && at < code.end; i++) {
        const struct unwind_span *span = i < builder->spans.count ? &builder->spans.items[i] : NULL;
        uint64_t end = span ? MIN(builder->base + span->start, code.end) : code.end;
        if (at < end && !is_padding(elf_bytes_at(file, at), end - at))
            vector_push(found, (struct gap){at, end});
        at = span ? MAX(at, builder->base + span->end) : code.end;
    }
}

static void find_gaps(const struct unwind_builder *builder, const struct elf_file *file, gaps *found) {
    enum {
        MAX_CODE_SECTIONS = 64
    };
    size_t searched = 0;
    found->count = 0;
    VECTOR_FOR_EACH(section, &file->sections) {
        const Elf64_Shdr *header = &section->header;
        if ((header->sh_flags & SHF_EXECINSTR) && searched++ < MAX_CODE_SECTIONS)
            find_gaps_in(builder, file, (struct gap){header->sh_addr, header->sh_addr + header->sh_size}, found);
    }
    VECTOR_FOR_EACH(segment, &file->segments) {
        if (!searched && segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            find_gaps_in(builder, file, (struct gap){segment->p_vaddr, segment->p_vaddr + segment->p_filesz}, found);
    }
    vector_sort(found, by_value);
}

// lld describes no PLT. Its first entry pushes a word on top of the one that each of the others pushes at byte 6.
static void add_lazy_plt(struct unwind_builder *builder, const struct elf_file *file) {
    const struct elf_section *plt = elf_find_section(file, ".plt");
    struct cursor bytes = elf_section_bytes(file, plt);
    struct str code = cursor_bytes(&bytes, cursor_left(&bytes));
    if (!plt || !str_starts_with(code, "\xff\x35") ||
        !unwind_begin_function(builder, plt->header.sh_addr, plt->header.sh_addr + code.length))
        return;
    uint64_t start = plt->header.sh_addr;
    int32_t after_push = str_starts_with(str_skip(code, 16), "\xf3\x0f\x1e\xfa") ? 9 : 11;
    unwind_add_rule(builder, start, (struct unwind_rule){{16}, UNWIND_OFFSET, WALK_RSP});
    unwind_add_rule(builder, start + 6, (struct unwind_rule){{24}, UNWIND_OFFSET, WALK_RSP});
    unwind_add_rule(builder, start + 16, (struct unwind_rule){{after_push}, UNWIND_PLT, WALK_RSP});
}

// makecontext() has a coroutine return to the first byte of __start_context, so the byte before is what is looked up.
static void add_coroutine_base(struct unwind_builder *builder, const struct elf_file *file) {
    const struct str start_context = STR("\x48\x89\xdc\x48\x8b\x3c\x24"); // mov %rbx, %rsp; mov (%rsp), %rdi
    for (size_t i = 0; i < builder->settled && builder->settled < FUNCTIONS_OF_LARGE_PROGRAM; i++) {
        uint64_t start = builder->base + builder->spans.items[i].start;
        struct cursor bytes = elf_bytes_at(file, start);
        struct str code = cursor_bytes(&bytes, MIN(cursor_left(&bytes), 16));
        str_take_prefix(&code, "\xf3\x0f\x1e\xfa");
        if (str_starts_with(code, start_context.data) && unwind_begin_function(builder, start - 1, start))
            unwind_add_rule(builder, start - 1, (struct unwind_rule){.kind = UNWIND_OUTERMOST});
    }
}

static void add_bare_code(struct unwind_builder *builder, const struct elf_file *file, const struct elf_file *debug) {
    AUTO_VECTOR gaps found = {0};
    AUTO_VECTOR u64_vector starts = {0};
    find_gaps(builder, file, &found);
    collect_function_starts(debug->elf ? debug : file, SHT_SYMTAB, &found, &starts);
    collect_function_starts(file, SHT_DYNSYM, &found, &starts);
    vector_sort(&starts, by_value);
    uint64_t budget = builder->spans.count < FUNCTIONS_OF_LARGE_PROGRAM ? BARE_CODE_BUDGET : LEFTOVERS_BUDGET;
    vector_sort(&found, smallest_first);
    VECTOR_FOR_EACH(gap, &found) {
        uint64_t size = gap->end - gap->start;
        if (size > budget)
            break;
        budget -= size;
        struct cursor bytes = elf_bytes_at(file, gap->start);
        unwind_add_bare_code(
            builder, &(struct bare_code){gap->start, cursor_slice(&bytes, size), file->header.e_entry, &starts});
    }
}

static uint64_t lowest_code_address(const struct elf_file *file) {
    VECTOR_FOR_EACH(segment, &file->segments) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            return segment->p_vaddr;
    }
    return 0;
}

void make_unwind(const struct elf_file *file, const struct elf_file *debug, struct table_writer *table) {
    struct unwind_builder builder = {.base = lowest_code_address(file)};
    if (file->image_functions.length) {
        unwind_add_dotnet_image(&builder, file);
        unwind_write(&builder, table);
        return;
    }
    bool is_go = unwind_add_go(&builder, file);
    unwind_settle(&builder);
    unwind_add_eh_frame(&builder, file);
    unwind_settle(&builder);
    // Go's .debug_frame only repeats its own table.
    if (!is_go)
        unwind_add_debug_frame(&builder, elf_find_section(file, ".debug_frame") ? file : debug);
    unwind_settle(&builder);
    add_lazy_plt(&builder, file);
    add_coroutine_base(&builder, file);
    unwind_settle(&builder);
    add_bare_code(&builder, file, debug);
    unwind_write(&builder, table);
}
