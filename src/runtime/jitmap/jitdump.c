#include "runtime/jitmap/readers.h"

#include "base/cursor.h"

enum {
    CODE_LOAD,
    CODE_MOVE,
    CODE_DEBUG_INFO
};

enum {
    MAGIC = 0x4a695444,
    FILE_HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    LARGEST_RECORD = 64 << 20,
    FLAG_ARCH_TIMESTAMP = 1,
};

static size_t read_header(struct jitdump_reader *reader, struct str bytes) {
    struct cursor header = cursor_over(bytes.data, bytes.length);
    uint32_t magic = cursor_u32(&header);
    cursor_u32(&header); // the version
    uint32_t size = cursor_u32(&header);
    cursor_bytes(&header, 20); // the machine, padding, the pid and a time
    reader->has_own_clock = cursor_u64(&header) & FLAG_ARCH_TIMESTAMP;
    if (header.failed)
        return 0;
    reader->is_broken = magic != MAGIC || size < FILE_HEADER_SIZE || size > LARGEST_RECORD;
    reader->has_header = size <= bytes.length;
    return reader->has_header ? size : 0;
}

static void read_load(struct jitdump_reader *reader, struct cursor record, uint64_t time_ns, struct code_map *map) {
    cursor_bytes(&record, 16); // the pid, the tid and the mapping's address
    struct code_entry entry = {.address = cursor_u64(&record), .since_ns = time_ns};
    uint64_t size = cursor_u64(&record);
    cursor_u64(&record); // its number
    struct str name = cursor_string(&record);
    if (record.failed || size > UINT32_MAX)
        return;
    entry.size = (uint32_t)size;
    entry.name = code_map_keep(map, name);
    if (reader->lines_address == entry.address) {
        entry.first_line = reader->first_line;
        entry.line_count = reader->line_count;
    }
    reader->line_count = 0;
    code_map_add(map, entry);
}

static void read_move(struct cursor record, uint64_t time_ns, struct code_map *map) {
    cursor_bytes(&record, 16);
    bool is_reused;
    const struct code_entry *old = code_map_find(map, cursor_u64(&record), time_ns, &is_reused);
    uint64_t address = cursor_u64(&record);
    if (!old || record.failed)
        return;
    struct code_entry moved = *old;
    moved.address = address;
    moved.since_ns = time_ns;
    code_map_add(map, moved);
}

static void read_lines(struct jitdump_reader *reader, struct cursor record, struct code_map *map) {
    reader->lines_address = cursor_u64(&record);
    reader->first_line = (uint32_t)map->lines.count;
    const char *file = "";
    for (uint64_t left = cursor_u64(&record); left && !map->is_full; left--) {
        struct code_line line = {.offset = (uint32_t)(cursor_u64(&record) - reader->lines_address)};
        line.line = cursor_u32(&record);
        cursor_u32(&record); // the column
        struct str name = cursor_string(&record);
        if (record.failed)
            break;
        // A name of one 0xff byte repeats the last.
        line.file = file = str_is(name, "\xff") ? file : code_map_keep(map, name);
        vector_push(&map->lines, line);
    }
    reader->line_count = (uint32_t)map->lines.count - reader->first_line;
}

size_t jitdump_read(struct jitdump_reader *reader, struct str bytes, struct time_span written, struct code_map *map) {
    size_t done = reader->has_header ? 0 : read_header(reader, bytes);
    while (reader->has_header && !reader->is_broken && bytes.length - done >= RECORD_HEADER_SIZE) {
        struct cursor rest = cursor_over(bytes.data + done, bytes.length - done);
        uint32_t type = cursor_u32(&rest), size = cursor_u32(&rest);
        uint64_t time_ns = cursor_u64(&rest);
        reader->is_broken = size < RECORD_HEADER_SIZE || size > LARGEST_RECORD;
        struct cursor record = cursor_slice(&rest, size - RECORD_HEADER_SIZE);
        if (rest.failed || reader->is_broken)
            break;
        // Times should be CLOCK_MONOTONIC's, but some writers count cycles or use the time of day.
        if (reader->has_own_clock || time_ns > written.until_ns + (written.until_ns >> 4))
            time_ns = written.until_ns;
        if (type == CODE_LOAD)
            read_load(reader, record, time_ns, map);
        else if (type == CODE_MOVE)
            read_move(record, time_ns, map);
        else if (type == CODE_DEBUG_INFO)
            read_lines(reader, record, map);
        done += size;
    }
    return reader->is_broken ? bytes.length : done;
}
