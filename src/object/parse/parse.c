#include "object/parse/parse.h"

#include "object/parse/demangle.h"
#include "object/parse/go_table.h"
#include "object/parse/makers.h"

// Opening DWARF can mean unpacking many megabytes, so the last few objects stay open.
enum {
    OPEN_OBJECTS = 8
};

struct parser {
    struct parsed_object objects[OPEN_OBJECTS];
    size_t next;
};

struct parser *parser_new(void) {
    return xcalloc(1, sizeof(struct parser));
}

static void close_object(struct parsed_object *object) {
    dwarf_end(object->dwarf);
    dwarf_end(object->alt_dwarf);
    for (size_t i = 0; i < FILE_COUNT; i++)
        elf_file_close(&object->files[i]);
    *object = (struct parsed_object){0};
}

static struct error *open_object(const struct table_job *job, struct parsed_object *object) {
    if (job->request.file_count == 0)
        return error_new("no file was given");
    TRY(elf_file_open(&object->files[FILE_OBJECT], job->files[FILE_OBJECT]));
    // A broken debug file must not cost the object its own symbols.
    for (size_t i = FILE_DEBUG; i < job->request.file_count; i++)
        error_free(elf_file_open(&object->files[i], job->files[i]));
    return NULL;
}

static struct error *make_from_dwarf(struct parser *parser, const struct table_job *job, struct table_writer *table) {
    struct parsed_object *object = NULL;
    for (size_t i = 0; i < OPEN_OBJECTS; i++) {
        if (parser->objects[i].dwarf && parser->objects[i].id == job->request.object_id)
            object = &parser->objects[i];
    }
    if (!object) {
        object = &parser->objects[parser->next++ % OPEN_OBJECTS];
        close_object(object);
        object->id = job->request.object_id;
        TRY(open_object(job, object));
        TRY(open_dwarf(object));
    }
    if (job->request.kind == TABLE_UNITS)
        make_units(object->dwarf, table);
    else
        make_lines(object->dwarf, job->request.argument, table);
    return NULL;
}

static struct error *make_from_elf(const struct table_job *job, struct table_writer *table) {
    CLEANUP(close_object) struct parsed_object object = {0};
    TRY(open_object(job, &object));
    const struct elf_file *file = &object.files[FILE_OBJECT], *debug = &object.files[FILE_DEBUG];
    switch (job->request.kind) {
    case TABLE_LAYOUT:
        make_layout(file, table);
        return NULL;
    case TABLE_EXPORTS:
        make_exports(file, table);
        return NULL;
    case TABLE_SYMBOLS:
        make_symbols(file, debug, table);
        return NULL;
    case TABLE_UNWIND:
        make_unwind(file, debug, table);
        return NULL;
    case TABLE_GO_LINES:
        make_go_lines(file, job->request.argument, table);
        return NULL;
    default:
        return error_new("there is no table of kind %u", job->request.kind);
    }
}

struct error *parser_run(struct parser *parser, const struct table_job *job, struct table_writer *table) {
    if (job->request.kind == TABLE_DEMANGLED) {
        AUTO_BUFFER struct buffer name = {0};
        demangle(job->name, &name);
        table_add_string(table, buffer_str(&name));
        return NULL;
    }
    if (job->request.kind == TABLE_UNITS || job->request.kind == TABLE_LINES)
        return make_from_dwarf(parser, job, table);
    return make_from_elf(job, table);
}
