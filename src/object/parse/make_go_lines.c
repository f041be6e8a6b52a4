// Source lines and inlined calls from Go's own table.
#include "object/parse/makers.h"

#include "object/parse/go_table.h"

enum {
    MAX_INLINED_CALLS = 1 << 16,
    MAX_RECORDS = 1 << 22
};

struct go_lines {
    struct go_table go;
    struct table_writer *table;
    uint64_t function_data;
    struct go_function function;
    VECTOR(struct line_record) lines;
    VECTOR(struct scope_record) scopes;
    size_t call_count;
};

static uint32_t add_file(struct go_lines *out, int32_t number) {
    struct cursor files = out->go.unit_files;
    cursor_seek(&files, ((uint64_t)out->function.unit + (uint32_t)number) * sizeof(uint32_t));
    uint32_t offset = cursor_u32(&files);
    return files.failed ? 0 : table_share_string(out->table, elf_string(out->go.file_names, offset));
}

static void add_lines(struct go_lines *out) {
    struct go_values files = go_values_of(&out->go, &out->function, out->function.files);
    struct go_values lines = go_values_of(&out->go, &out->function, out->function.lines);
    uint32_t file = 0;
    for (uint64_t address = out->function.start; address < out->function.end; address = MIN(files.end, lines.end)) {
        if (files.end <= address)
            file = go_values_next(&files) ? add_file(out, files.value) : 0;
        if (lines.end <= address)
            go_values_next(&lines);
        if (files.bytes.failed || lines.bytes.failed || MIN(files.end, lines.end) <= address) {
            vector_push(&out->lines, (struct line_record){address, 0, 0});
            return;
        }
        vector_push(&out->lines, (struct line_record){address, file, (uint32_t)lines.value});
    }
}

// Returns how many of the function's inlined calls are in use.
static size_t add_scopes(struct go_lines *out) {
    struct go_values indexes = go_values_of(&out->go, &out->function, out->function.inline_indexes);
    size_t count = 0;
    while (out->function.inline_tree != UINT32_MAX && go_values_next(&indexes) && indexes.start < indexes.end &&
           indexes.end <= out->function.end && indexes.value < MAX_INLINED_CALLS) {
        size_t number = indexes.value < 0 ? 0 : (size_t)indexes.value + 1;
        vector_push(&out->scopes, (struct scope_record){indexes.start, number ? out->call_count + number : 0});
        count = MAX(count, number);
    }
    vector_push(&out->scopes, (struct scope_record){MIN(indexes.end, out->function.end), 0});
    return count;
}

// A record names an instruction whose position is the call's, and whose own inline index is therefore the parent.
static void add_calls(struct go_lines *out, size_t count) {
    struct cursor tree = elf_bytes_at(out->go.file, out->function_data + out->function.inline_tree);
    for (size_t i = 0; i < count; i++) {
        cursor_bytes(&tree, out->go.has_start_lines ? 4 : 12);
        struct call_record call = {table_share_string(out->table, elf_string(out->go.names, cursor_u32(&tree)))};
        uint64_t site = out->function.start + cursor_u32(&tree);
        cursor_bytes(&tree, out->go.has_start_lines ? 4 : 0);
        size_t line = records_up_to(out->lines.items, out->lines.count, sizeof(struct line_record), site);
        size_t scope = records_up_to(out->scopes.items, out->scopes.count, sizeof(struct scope_record), site);
        if (tree.failed || !line || !scope)
            call.name = 0;
        else
            call = (struct call_record){call.name, out->lines.items[line - 1].file, out->lines.items[line - 1].line,
                                        (uint32_t)out->scopes.items[scope - 1].call};
        TABLE_ADD(out->table, LINES_CALLS, call);
    }
    out->call_count += count;
}

void make_go_lines(const struct elf_file *file, uint64_t block, struct table_writer *table) {
    struct go_lines out = {.table = table};
    if (!go_table_open(file, &out.go))
        return;
    out.function_data = go_function_data(&out.go);
    for (size_t i = 0; i < out.go.function_count && go_function_at(&out.go, i, &out.function); i++) {
        if (out.function.start / GO_LINES_BLOCK_SIZE < block)
            continue;
        if (out.function.start / GO_LINES_BLOCK_SIZE > block || out.lines.count + out.call_count > MAX_RECORDS)
            break;
        add_lines(&out);
        add_calls(&out, add_scopes(&out));
    }
    TABLE_ADD_ALL(table, LINES_ROWS, &out.lines);
    TABLE_ADD_ALL(table, LINES_SCOPES, &out.scopes);
    vector_free(&out.lines);
    vector_free(&out.scopes);
}
