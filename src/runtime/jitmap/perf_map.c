#include "runtime/jitmap/readers.h"

size_t perf_map_read(struct str bytes, struct time_span written, struct code_map *map) {
    size_t last_newline = str_find_last_char(bytes, '\n');
    size_t whole = last_newline == STR_NOT_FOUND ? 0 : last_newline + 1;
    for (struct str rest = str_head(bytes, whole); rest.length;) {
        struct str line = str_take_until(&rest, '\n');
        str_take_prefix(&line, "\xef\xbb\xbf");
        uint64_t address, size;
        if (!str_hex_to_u64(str_take_word(&line), &address) || !str_hex_to_u64(str_take_word(&line), &size) ||
            size > UINT32_MAX || !str_trim(line).length)
            continue;
        // The last line was written at the end of the span, and the others are taken to be spread over it.
        double before_end = (double)(written.until_ns - written.after_ns) * (double)rest.length / (double)whole;
        code_map_add(map, (struct code_entry){address, written.until_ns - (uint64_t)before_end,
                                              code_map_keep(map, str_trim(line)), (uint32_t)size});
    }
    return whole;
}
