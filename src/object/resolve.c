// Turns an address into frames: the function's name as it is shown, the calls inlined there, and their lines.
#include "object/private.h"

#include "object/parse/demangle.h"
#include "walk/walk.h"

#include <inttypes.h>

// A demangler is a parser too, so it runs in a worker.
static void add_demangled(struct object *object, const char *name, struct buffer *out) {
    struct table_job job = {
        .request = {.kind = TABLE_DEMANGLED, .name_length = strnlen(name, MAX_MANGLED_NAME)},
        .name = name,
        .owner = (uid_t)object->files[FILE_OBJECT].identity.owner,
    };
    struct table table = {0};
    error_free(worker_pool_run(&object->store->workers, &job, &table));
    const char *demangled = table_string(&table, 1);
    buffer_add(out, demangled[0] ? demangled : name);
    table_free(&table);
}

static const char *shown_name(struct object *object, const struct object_symbol *function) {
    uint64_t key = function->address << 1 | !function->name;
    const char *known = map_get_pointer(&object->names, key);
    if (known)
        return known;
    AUTO_BUFFER struct buffer name = {0};
    if (!function->name)
        buffer_printf(&name, "%s+0x%" PRIx64, object->info.name, function->address);
    else if (name_is_mangled(function->name))
        add_demangled(object, function->name, &name);
    else
        buffer_add_str(&name, name_without_clone_suffix(str_from(function->name)));
    const char *copy = arena_copy(&object->name_memory, buffer_str(&name)).data;
    map_put_pointer(&object->names, key, (void *)copy);
    return copy;
}

static const struct table *line_table(struct object *object, enum table_kind kind, uint64_t argument) {
    uint64_t key = argument * TABLE_KIND_COUNT + kind;
    struct table *table = map_get_pointer(&object->line_tables, key);
    if (!table) {
        table = arena_allocate(&object->name_memory, sizeof(*table));
        map_put_pointer(&object->line_tables, key, table);
        struct table_request request = {.object_id = object->info.id, .kind = kind, .argument = argument};
        // Without lines the function still has its name.
        error_free(store_load_table(object->store, object->files, request, table));
    }
    return table;
}

static const struct table *dwarf_lines(struct object *object, uint64_t address) {
    if (!object->has_dwarf)
        return NULL;
    size_t count;
    const struct unit_record *units =
        TABLE_ARRAY(object_table(object, TABLE_UNITS), UNITS_RANGES, struct unit_record, &count);
    size_t below = records_up_to(units, count, sizeof(*units), address);
    return below && address < units[below - 1].end ? line_table(object, TABLE_LINES, units[below - 1].offset) : NULL;
}

size_t table_inlined_calls(const struct table *table, uint64_t address, struct object_frame *frames) {
    size_t count;
    const struct line_record *lines = TABLE_ARRAY(table, LINES_ROWS, struct line_record, &count);
    size_t below = records_up_to(lines, count, sizeof(*lines), address);
    struct line_record place = below ? lines[below - 1] : (struct line_record){0};
    const struct scope_record *scopes = TABLE_ARRAY(table, LINES_SCOPES, struct scope_record, &count);
    below = records_up_to(scopes, count, sizeof(*scopes), address);
    uint64_t next = below ? scopes[below - 1].call : 0;

    const struct call_record *calls = TABLE_ARRAY(table, LINES_CALLS, struct call_record, &count);
    size_t depth = 0;
    // A parent comes before its children, which rules out loops.
    for (uint64_t limit = count; next && next <= limit; limit = next - 1, next = calls[next - 1].parent) {
        const struct call_record *call = &calls[next - 1];
        const char *name = table_string(table, call->name);
        if (name[0] && depth < OBJECT_MAX_INLINE_DEPTH - 1)
            frames[depth++] = (struct object_frame){name, table_string(table, place.file), place.line, .inlined = true};
        place = (struct line_record){.file = call->file, .line = call->line};
    }
    frames[depth] = (struct object_frame){.file = table_string(table, place.file), .line = place.line};
    return depth;
}

// Code that nothing describes is counted together, under the start of its segment.
static struct object_symbol whole_segment(const struct object *object, uint64_t address) {
    struct object_symbol unknown = {0};
    for (size_t i = 0; i < object->info.segment_count && object->info.segments[i].address <= address; i++)
        unknown.address = object->info.segments[i].address;
    return unknown;
}

// Where a signal handler or a coroutine returns to was never called, so the byte before it is not its own.
static void name_return_target(struct object *object, uint64_t address, struct object_symbol *function) {
    const struct unwind_table *table = object_rows(object);
    uint8_t kind = unwind_rows_find(table->rows, table->row_count, address - table->base).kind;
    if (kind == UNWIND_SIGNAL)
        function->name = "__restore_rt";
    else if (kind == UNWIND_OUTERMOST && function->size == 1)
        function->name = "__start_context";
}

size_t object_resolve(struct object *object, uint64_t address, struct object_frame frames[OBJECT_MAX_INLINE_DEPTH]) {
    pthread_mutex_lock(&object->lock);
    struct object_symbol function;
    bool is_go;
    if (!object_locate(object, address, &function, &is_go))
        function = whole_segment(object, address);
    else if (!function.name)
        name_return_target(object, address, &function);
    const struct table *lines = is_go ? line_table(object, TABLE_GO_LINES, function.address / GO_LINES_BLOCK_SIZE)
                                      : dwarf_lines(object, address);
    frames[0] = (struct object_frame){.file = ""};
    size_t last = lines ? table_inlined_calls(lines, address, frames) : 0;
    frames[last].name = is_go ? function.name : shown_name(object, &function);
    frames[last].nameless = !function.name;
    for (size_t i = 0; i <= last; i++)
        frames[i].is_go = is_go;
    pthread_mutex_unlock(&object->lock);
    return last + 1;
}
