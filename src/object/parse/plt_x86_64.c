// Names PLT stubs. Each jumps through a slot of the GOT, and the slot's relocation names the function.
#include "object/parse/makers.h"

#include "base/map.h"

// Maps each slot's address to the number of its symbol.
static void collect_slots(const struct elf_file *file, int64_t table_tag, int64_t size_tag, struct map *slots) {
    struct cursor table = elf_bytes_at(file, elf_dynamic_value(file, table_tag));
    table = cursor_slice(&table, elf_dynamic_value(file, size_tag));
    for (Elf64_Rela relocation; take_record(&table, &relocation, sizeof(relocation));) {
        uint32_t type = ELF64_R_TYPE(relocation.r_info);
        if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT)
            map_put(slots, relocation.r_offset, ELF64_R_SYM(relocation.r_info));
    }
}

// A stub starts with `jmp *SLOT(%rip)`, perhaps after `endbr64` and a `bnd` prefix.
static bool find_slot(struct cursor stub, uint64_t address, uint64_t *slot) {
    struct str code = {(const char *)stub.at, cursor_left(&stub)};
    str_take_prefix(&code, "\xf3\x0f\x1e\xfa");
    str_take_prefix(&code, "\xf2");
    if (!str_take_prefix(&code, "\xff\x25"))
        return false;
    cursor_bytes(&stub, cursor_left(&stub) - code.length);
    int32_t displacement = (int32_t)cursor_u32(&stub);
    *slot = address + cursor_offset(&stub) + (uint64_t)(int64_t)displacement;
    return !stub.failed;
}

void visit_plt_stubs(const struct elf_file *file,
                     void (*visit)(void *context, uint64_t address, uint64_t size, struct str target), void *context) {
    CLEANUP(map_free) struct map slots = {0};
    collect_slots(file, DT_JMPREL, DT_PLTRELSZ, &slots);
    collect_slots(file, DT_RELA, DT_RELASZ, &slots);
    struct elf_symbols symbols = elf_symbols_of(file, SHT_DYNSYM);
    VECTOR_FOR_EACH(section, &file->sections) {
        if (!str_starts_with(str_from(section->name), ".plt"))
            continue;
        struct cursor stubs = elf_section_bytes(file, section);
        uint64_t size = section->header.sh_entsize == 8 ? 8 : 16;
        for (uint64_t address = section->header.sh_addr, slot; cursor_left(&stubs) >= size; address += size) {
            if (!find_slot(cursor_slice(&stubs, size), address, &slot))
                continue;
            struct str target = elf_string(symbols.strings, elf_symbol_at(&symbols, map_get(&slots, slot)).st_name);
            if (target.length)
                visit(context, address, size, target);
        }
    }
}
