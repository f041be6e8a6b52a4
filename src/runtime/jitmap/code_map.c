#include "runtime/jitmap/code_map.h"

enum {
    BLOCK_BITS = 12,
    LARGEST_FUNCTION = 64 << 20,
    LONGEST_NAME = 4096,
    MEMORY_LIMIT = 256 << 20,
    LINK_COST = 40, // with its share of the hash table
};

// The entries that touch one block form a list, newest first.
struct code_link {
    uint32_t entry;
    uint32_t older; // counted from 1
};

static bool has_room(struct code_map *map) {
    size_t used = map->entries.count * sizeof(struct code_entry) + map->links.count * LINK_COST +
                  map->lines.count * sizeof(struct code_line) + map->strings.arena.total;
    map->is_full |= used > MEMORY_LIMIT;
    return !map->is_full;
}

const char *code_map_keep(struct code_map *map, struct str text) {
    if (!has_room(map))
        return "";
    return interner_get(&map->strings, interner_add(&map->strings, str_head(text, LONGEST_NAME), NULL)).data;
}

void code_map_add(struct code_map *map, struct code_entry entry) {
    if (!entry.size || entry.size > LARGEST_FUNCTION || entry.address + entry.size < entry.address || !has_room(map))
        return;
    uint64_t last = (entry.address + entry.size - 1) >> BLOCK_BITS;
    for (uint64_t block = entry.address >> BLOCK_BITS; block <= last; block++) {
        uint64_t *newest = map_insert(&map->newest_links, block, NULL);
        vector_push(&map->links, (struct code_link){(uint32_t)map->entries.count, (uint32_t)*newest});
        *newest = map->links.count;
    }
    vector_push(&map->entries, entry);
}

const struct code_entry *code_map_find(const struct code_map *map, uint64_t address, uint64_t time_ns,
                                       bool *is_reused) {
    const struct code_entry *found = NULL;
    *is_reused = false;
    for (uint64_t link = map->is_full ? 0 : map_get(&map->newest_links, address >> BLOCK_BITS); link;
         link = map->links.items[link - 1].older) {
        const struct code_entry *entry = &map->entries.items[map->links.items[link - 1].entry];
        if (address - entry->address >= entry->size)
            continue;
        *is_reused = found != NULL;
        if (found && found->since_ns <= time_ns)
            break;
        found = entry;
    }
    return found;
}

const struct code_line *code_map_line(const struct code_map *map, const struct code_entry *entry, uint64_t address) {
    const struct code_line *found = NULL;
    for (uint32_t i = 0; i < entry->line_count; i++) {
        const struct code_line *line = &map->lines.items[entry->first_line + i];
        if (line->offset <= address - entry->address && (!found || line->offset >= found->offset))
            found = line;
    }
    return found;
}

void code_map_free(struct code_map *map) {
    vector_free(&map->entries);
    vector_free(&map->links);
    vector_free(&map->lines);
    map_free(&map->newest_links);
    interner_free(&map->strings);
    *map = (struct code_map){0};
}
