// Source lines and inlined calls from DWARF, one compilation unit at a time.
#include "object/parse/makers.h"

#include "base/map.h"
#include "object/parse/demangle.h"

#include <dwarf.h>

enum {
    MAX_ORIGIN_LINKS = 8,
    MAX_NAMESPACE_DEPTH = 32
};

struct address_range {
    uint64_t start, end;
    uint32_t call;
};

typedef VECTOR(struct address_range) address_ranges;

// A DIE still to be visited, and what encloses it.
struct pending_die {
    Dwarf_Die die;
    uint32_t call;
    uint32_t scope;
};

// A namespace or a class. Number 0 is the unit itself.
struct name_scope {
    const char *name;
    uint32_t parent;
};

struct inlined_call {
    Dwarf_Die die;
    uint32_t parent;
};

struct unit {
    struct table_writer *table;
    Dwarf_Die die;
    Dwarf_Files *files;
    size_t file_count;
    const char *directory;
    struct map paths;    // a file's name as libdw holds it -> its offset in the table
    struct map scope_of; // a function's DIE -> its name_scope
    struct map names;    // a function's DIE -> its name's offset in the table
    VECTOR(struct name_scope) scopes;
    VECTOR(struct inlined_call) calls;
    address_ranges ranges;
};

struct error *open_dwarf(struct parsed_object *object) {
    const struct elf_file *files = object->files;
    object->dwarf = dwarf_begin_elf(files[files[FILE_DEBUG].elf ? FILE_DEBUG : FILE_OBJECT].elf, DWARF_C_READ, NULL);
    if (!object->dwarf)
        return error_new("malformed DWARF: %s", dwarf_errmsg(-1));
    if (files[FILE_ALT_DEBUG].elf)
        object->alt_dwarf = dwarf_begin_elf(files[FILE_ALT_DEBUG].elf, DWARF_C_READ, NULL);
    if (object->alt_dwarf)
        dwarf_setalt(object->dwarf, object->alt_dwarf);
    return NULL;
}

// The linker moves the ranges of the functions that it drops to address 0 or 1, or to the top of memory.
static void add_ranges(Dwarf_Die *die, uint32_t call, address_ranges *ranges) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (start > 1 && start < end)
            vector_push(ranges, (struct address_range){start, end, call});
    }
}

// An outer call comes before those inside it.
static int by_start(const void *left, const void *right) {
    const struct address_range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->call, b->call);
}

void make_units(Dwarf *dwarf, struct table_writer *table) {
    AUTO_VECTOR address_ranges ranges = {0};
    AUTO_VECTOR u64_vector offsets = {0};
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        add_ranges(&die, (uint32_t)offsets.count, &ranges);
        vector_push(&offsets, dwarf_dieoffset(&die));
    }
    vector_sort(&ranges, by_start);
    uint64_t covered = 0;
    VECTOR_FOR_EACH(range, &ranges) {
        // Every unit that uses an inline function claims its one copy. The linker kept the first's.
        struct unit_record record = {MAX(range->start, covered), range->end, offsets.items[range->call]};
        if (record.start < record.end)
            TABLE_ADD(table, UNITS_RANGES, record);
        covered = MAX(covered, range->end);
    }
}

static const char *text_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? (uint32_t)value : 0;
}

static uint32_t add_path(struct unit *unit, const char *path) {
    if (!path)
        return 0;
    bool is_new;
    uint64_t *offset = map_insert(&unit->paths, (uintptr_t)path, &is_new);
    if (is_new) {
        bool is_relative = path[0] != '/' && unit->directory && unit->directory[0] == '/';
        AUTO_FREE char *whole = is_relative ? xasprintf("%s/%s", unit->directory, path) : xstrdup(path);
        *offset = table_share_string(unit->table, str_from(whole));
    }
    return (uint32_t)*offset;
}

static void write_lines(struct unit *unit) {
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(&unit->die, &lines, &count) != 0)
        return;
    AUTO_VECTOR VECTOR(struct line_record) rows = {0};
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address;
        int number;
        bool is_end;
        if (dwarf_lineaddr(line, &address) || dwarf_lineno(line, &number) || dwarf_lineendsequence(line, &is_end))
            continue;
        struct line_record row = {address, 0, 0};
        if (!is_end)
            row = (struct line_record){address, add_path(unit, dwarf_linesrc(line, NULL, NULL)), (uint32_t)number};
        if (rows.count && vector_last(&rows).address == address)
            rows.count--;
        if (!rows.count || vector_last(&rows).file != row.file || vector_last(&rows).line != row.line)
            vector_push(&rows, row);
    }
    TABLE_ADD_ALL(unit->table, LINES_ROWS, &rows);
}

// Notes what a DIE says, turns `place` into what its children inherit, and returns whether they matter.
static bool visit_die(struct unit *unit, struct pending_die *place) {
    int tag = dwarf_tag(&place->die);
    switch (tag) {
    case DW_TAG_inlined_subroutine:
        vector_push(&unit->calls, (struct inlined_call){place->die, place->call});
        place->call = (uint32_t)unit->calls.count;
        add_ranges(&place->die, place->call, &unit->ranges);
        return true;
    case DW_TAG_subprogram:
        map_put(&unit->scope_of, (uintptr_t)place->die.addr, place->scope);
        place->call = 0;
        return true;
    case DW_TAG_namespace:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type: {
        const char *name = dwarf_diename(&place->die);
        name = name ? name : tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
        vector_push(&unit->scopes, (struct name_scope){name, place->scope});
        place->scope = (uint32_t)unit->scopes.count - 1;
        return true;
    }
    default:
        return tag == DW_TAG_lexical_block || tag == DW_TAG_compile_unit || tag == DW_TAG_module ||
               tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
    }
}

static void visit_unit(struct unit *unit) {
    AUTO_VECTOR VECTOR(struct pending_die) stack = {0};
    vector_push(&unit->scopes, (struct name_scope){"", 0});
    struct pending_die first = {0};
    if (dwarf_child(&unit->die, &first.die) == 0)
        vector_push(&stack, first);
    // DIEs are met in the order in which they are stored, unless a sibling link lies.
    for (const void *last = NULL; stack.count;) {
        struct pending_die place = vector_pop(&stack), next = place;
        if ((uintptr_t)place.die.addr <= (uintptr_t)last)
            continue;
        last = place.die.addr;
        if (dwarf_siblingof(&place.die, &next.die) == 0)
            vector_push(&stack, next);
        if (visit_die(unit, &place) && dwarf_child(&place.die, &place.die) == 0)
            vector_push(&stack, place);
    }
}

static bool follow_origin(Dwarf_Die *die) {
    Dwarf_Attribute link;
    return (dwarf_attr(die, DW_AT_abstract_origin, &link) || dwarf_attr(die, DW_AT_specification, &link)) &&
           dwarf_formref_die(&link, die);
}

// Functions with internal linkage have no mangled name, so theirs is put together from what encloses the declaration.
static void add_qualified_name(struct unit *unit, Dwarf_Die die, const char *name, struct buffer *out) {
    for (size_t links = 0; links < MAX_ORIGIN_LINKS && follow_origin(&die);)
        links++;
    const char *parts[MAX_NAMESPACE_DEPTH];
    size_t count = 0;
    for (uint64_t scope = map_get(&unit->scope_of, (uintptr_t)die.addr); scope && count < ARRAY_SIZE(parts);
         scope = unit->scopes.items[scope].parent)
        parts[count++] = unit->scopes.items[scope].name;
    while (count)
        buffer_printf(out, "%s::", parts[--count]);
    buffer_add(out, name);
}

static uint32_t add_function_name(struct unit *unit, Dwarf_Die die) {
    if (!follow_origin(&die))
        return 0;
    bool is_new;
    uint64_t *offset = map_insert(&unit->names, (uintptr_t)die.addr, &is_new);
    if (!is_new)
        return (uint32_t)*offset;
    const char *mangled = text_attribute(&die, DW_AT_linkage_name);
    mangled = mangled ? mangled : text_attribute(&die, DW_AT_MIPS_linkage_name);
    const char *plain = text_attribute(&die, DW_AT_name);
    AUTO_BUFFER struct buffer name = {0};
    if (mangled && name_is_mangled(mangled))
        demangle(mangled, &name);
    else if (plain)
        add_qualified_name(unit, die, plain, &name);
    *offset = table_share_string(unit->table, buffer_str(&name));
    return (uint32_t)*offset;
}

static void write_calls(struct unit *unit) {
    VECTOR_FOR_EACH(call, &unit->calls) {
        uint32_t file = number_attribute(&call->die, DW_AT_call_file);
        struct call_record record = {
            .name = add_function_name(unit, call->die),
            .file = file < unit->file_count ? add_path(unit, dwarf_filesrc(unit->files, file, NULL, NULL)) : 0,
            .line = number_attribute(&call->die, DW_AT_call_line),
            .parent = call->parent,
        };
        TABLE_ADD(unit->table, LINES_CALLS, record);
    }
}

// Flattens the nested ranges into runs that each name their innermost call.
static void write_scopes(struct unit *unit) {
    AUTO_VECTOR address_ranges open = {0};
    vector_sort(&unit->ranges, by_start);
    vector_push(&unit->ranges, (struct address_range){UINT64_MAX, UINT64_MAX, 0});
    uint64_t written = 0;
    VECTOR_FOR_EACH(range, &unit->ranges) {
        while (open.count && vector_last(&open).end <= range->start) {
            uint64_t end = vector_pop(&open).end;
            written = MAX(written, end);
            struct scope_record after = {written, open.count ? vector_last(&open).call : 0};
            TABLE_ADD(unit->table, LINES_SCOPES, after);
        }
        struct scope_record inside = {range->start, range->call};
        TABLE_ADD(unit->table, LINES_SCOPES, inside);
        vector_push(&open, *range);
    }
}

void make_lines(Dwarf *dwarf, uint64_t unit_offset, struct table_writer *table) {
    struct unit unit = {.table = table};
    if (!dwarf_offdie(dwarf, unit_offset, &unit.die))
        return;
    unit.directory = text_attribute(&unit.die, DW_AT_comp_dir);
    if (dwarf_getsrcfiles(&unit.die, &unit.files, &unit.file_count) != 0)
        unit.file_count = 0;
    write_lines(&unit);
    visit_unit(&unit);
    write_calls(&unit);
    write_scopes(&unit);
    map_free(&unit.paths);
    map_free(&unit.scope_of);
    map_free(&unit.names);
    vector_free(&unit.scopes);
    vector_free(&unit.calls);
    vector_free(&unit.ranges);
}
