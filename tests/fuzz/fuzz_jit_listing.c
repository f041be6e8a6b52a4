// Arbitrary bytes as a perf map and as a jitdump, and the names in them as .NET's.
#include "runtime/jitmap/dotnet_name.h"
#include "runtime/jitmap/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Every listed function must be found at its own address.
static void check_and_free(struct code_map *map) {
    AUTO_BUFFER struct buffer text = {0};
    VECTOR_FOR_EACH(entry, &map->entries) {
        bool is_reused;
        if (!map->is_full && !code_map_find(map, entry->address, entry->since_ns, &is_reused))
            abort();
        code_map_line(map, entry, entry->address + entry->size / 2);
        dotnet_rename(&(struct named_frame){.function = entry->name}, &text);
    }
    code_map_free(map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct time_span written = {1000, 2000};
    struct str bytes = {(const char *)data, size};
    struct code_map map = {0};
    perf_map_read(bytes, written, &map);
    check_and_free(&map);

    struct jitdump_reader reader = {0};
    size_t done = jitdump_read(&reader, str_head(bytes, size / 2), written, &map);
    jitdump_read(&reader, str_skip(bytes, done), written, &map);
    check_and_free(&map);
    return 0;
}
