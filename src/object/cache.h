// Tables kept on disk between runs, in a folder that only this user can enter.
//
// A key comes from what the kernel says of a file, never from what the file says of itself: anyone can link a
// program with another's build ID. The cache is only ever a short cut, so its failures are silent.
#pragma once

#include "base/hash.h"
#include "object/table.h"

#include <stdatomic.h>

struct table_cache {
    int directory; // -1 when there is no cache
    uint64_t limit;
    _Atomic uint64_t added; // bytes, since the folder was last trimmed
};

// Uses $WICK_CACHE_DIR or the default folder, and $WICK_CACHE_SIZE or 512 MiB.
void table_cache_open(struct table_cache *cache);
// Drops the least recently used tables if the folder has outgrown its limit.
void table_cache_close(struct table_cache *cache);
bool table_cache_load(const struct table_cache *cache, struct hash128 key, struct table *table);
void table_cache_save(struct table_cache *cache, struct hash128 key, struct str bytes);
