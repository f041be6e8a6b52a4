// Turns the hashes of stacks back into frames. A hash always means the same stack, so what has been fetched is kept
// for later queries, up to a limit.
#pragma once

#include "store/clickhouse/connection.h"

// All zeros is an empty cache.
struct name_cache {
    struct profile *profile;
    struct map frames, stacks; // hash -> id in `profile`
};

// Where the stacks are to be found.
struct name_scope {
    int64_t first_time, last_time;
    const char *service; // NULL for any
};

// Fetches those that the cache lacks. Afterwards `stacks` has them all.
MUST_USE struct error *name_cache_fill(struct name_cache *cache, struct clickhouse *clickhouse,
                                       const struct name_scope *scope, const u64_vector *hashes);
void name_cache_free(struct name_cache *cache);
