// Which JIT-compiled function lay at an address, and when. All zeros is an empty map.
#pragma once

#include "base/interner.h"
#include "base/map.h"

struct code_line {
    uint32_t offset; // into the function; it holds until the next
    uint32_t line;
    const char *file;
};

struct code_entry {
    uint64_t address;
    uint64_t since_ns;
    const char *name;
    uint32_t size;
    uint32_t first_line, line_count;
};

struct code_map {
    VECTOR(struct code_entry) entries;
    VECTOR(struct code_link) links;
    VECTOR(struct code_line) lines;
    struct map newest_links; // by block of addresses
    struct interner strings;
    bool is_full; // it then names nothing, since any answer could be out of date
};

const char *code_map_keep(struct code_map *map, struct str text);
// Entries come in the order in which their code was made.
void code_map_add(struct code_map *map, struct code_entry entry);

// The newest entry for `address` at that time, else the first one after it, else NULL. It lasts until the next
// addition. `is_reused` tells whether the answer depends on the time.
const struct code_entry *code_map_find(const struct code_map *map, uint64_t address, uint64_t time_ns, bool *is_reused);
// NULL when unknown.
const struct code_line *code_map_line(const struct code_map *map, const struct code_entry *entry, uint64_t address);
void code_map_free(struct code_map *map);
