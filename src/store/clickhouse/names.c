#include "store/clickhouse/names.h"

enum {
    MOST_CACHED_NODES = 4 << 20,
    MOST_CACHED_NAME_BYTES = 64 << 20,
    IDS_IN_STATEMENT = 10000, // within ClickHouse's 256 KiB for a statement
};

struct fetch {
    struct name_cache *cache;
    struct clickhouse *clickhouse;
    const struct name_scope *scope;
};

static int compare_hashes(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

// Sorted ids make each statement cover one range of the table's key, so that together they read it only once.
static void sort_and_drop_repeats(u64_vector *ids) {
    vector_sort(ids, compare_hashes);
    size_t kept = 0;
    for (size_t i = 0; i < ids->count; i++)
        if (!kept || ids->items[i] != ids->items[kept - 1])
            ids->items[kept++] = ids->items[i];
    ids->count = kept;
}

// Appends the rows of `table` that have these ids to `rows`.
static struct error *fetch_rows(const struct fetch *fetch, const char *columns, const char *table, const char *service,
                                const u64_vector *ids, struct buffer *rows) {
    for (size_t first = 0; first < ids->count; first += IDS_IN_STATEMENT) {
        AUTO_BUFFER struct buffer sql = {0};
        buffer_printf(&sql, "SELECT %s FROM ", columns);
        sql_add_table(&sql, fetch->clickhouse, table);
        buffer_add(&sql, " WHERE ");
        sql_add_days(&sql, fetch->scope->first_time, fetch->scope->last_time);
        if (service) {
            buffer_add(&sql, " AND service = ");
            sql_add_text(&sql, service);
        }
        buffer_add(&sql, " AND id IN ");
        for (size_t i = first; i < MIN(ids->count, first + IDS_IN_STATEMENT); i++) {
            buffer_add_char(&sql, i == first ? '(' : ',');
            buffer_add_decimal(&sql, ids->items[i]);
        }
        buffer_add(&sql, ") LIMIT 1 BY id");
        struct cursor reply;
        TRY(clickhouse_run(fetch->clickhouse, ANY_NODE, buffer_text(&sql), &reply));
        buffer_add_str(rows, cursor_bytes(&reply, cursor_left(&reply)));
    }
    return NULL;
}

static struct frame read_frame(struct cursor *row, struct profile *profile) {
    struct frame frame = {0};
    frame.name = profile_add_string(profile, row_string(row));
    frame.file = profile_add_string(profile, row_string(row));
    frame.module = profile_add_string(profile, row_string(row));
    frame.line = cursor_u32(row);
    frame.kind = cursor_u8(row) % FRAME_KIND_COUNT;
    frame.role = cursor_u8(row) % ROLE_COUNT;
    frame.tier = cursor_u8(row) % TIER_COUNT;
    frame.flags = cursor_u8(row);
    frame.mark = cursor_u32(row);
    return frame;
}

static struct error *fetch_frames(const struct fetch *fetch, struct cursor stacks) {
    struct name_cache *cache = fetch->cache;
    CLEANUP(map_free) struct map seen = {0};
    AUTO_VECTOR u64_vector missing = {0};
    while (cursor_left(&stacks)) {
        cursor_u64(&stacks);
        for (uint64_t left = cursor_varint(&stacks); left && !stacks.failed; left--) {
            uint64_t hash = cursor_u64(&stacks);
            bool added = false;
            map_insert(&seen, hash, &added);
            if (added && !map_find(&cache->frames, hash))
                vector_push(&missing, hash);
        }
    }
    TRY(clickhouse_check_rows(&stacks));
    vector_sort(&missing, compare_hashes);
    AUTO_BUFFER struct buffer fetched = {0};
    TRY(fetch_rows(fetch, "id, name, file, module, line, kind, role, tier, flags, mark", "frames", NULL, &missing,
                   &fetched));
    struct cursor rows = cursor_over(fetched.data, fetched.length);
    while (cursor_left(&rows)) {
        uint64_t hash = cursor_u64(&rows);
        struct frame frame = read_frame(&rows, cache->profile);
        TRY(clickhouse_check_rows(&rows));
        map_put(&cache->frames, hash, profile_add_frame(cache->profile, frame));
    }
    return NULL;
}

static struct error *incomplete(const char *table) {
    return error_new("ClickHouse's table `%s` lacks rows that the samples need; was a shard emptied or replaced?",
                     table);
}

static struct error *fetch_stacks(const struct fetch *fetch, const u64_vector *hashes) {
    struct name_cache *cache = fetch->cache;
    AUTO_BUFFER struct buffer fetched = {0};
    TRY(fetch_rows(fetch, "id, frames", "stacks", fetch->scope->service, hashes, &fetched));
    struct cursor rows = cursor_over(fetched.data, fetched.length);
    TRY(fetch_frames(fetch, rows));
    while (cursor_left(&rows)) {
        uint64_t hash = cursor_u64(&rows);
        stack_id stack = ROOT_STACK;
        for (uint64_t left = cursor_varint(&rows); left; left--) {
            const uint64_t *frame = map_find(&cache->frames, cursor_u64(&rows));
            if (!frame)
                return incomplete("frames");
            stack = profile_push(cache->profile, stack, (frame_id)*frame);
        }
        map_put(&cache->stacks, hash, stack);
    }
    VECTOR_FOR_EACH(hash, hashes)
        if (!map_find(&cache->stacks, *hash))
            return incomplete("stacks");
    return NULL;
}

struct error *name_cache_fill(struct name_cache *cache, struct clickhouse *clickhouse, const struct name_scope *scope,
                              const u64_vector *hashes) {
    if (cache->profile && (cache->profile->stacks.count > MOST_CACHED_NODES ||
                           cache->profile->strings.arena.total > MOST_CACHED_NAME_BYTES))
        name_cache_free(cache);
    if (!cache->profile)
        cache->profile = profile_new(0);
    AUTO_VECTOR u64_vector missing = {0};
    VECTOR_FOR_EACH(hash, hashes)
        if (!map_find(&cache->stacks, *hash))
            vector_push(&missing, *hash);
    sort_and_drop_repeats(&missing);
    return fetch_stacks(&(struct fetch){cache, clickhouse, scope}, &missing);
}

void name_cache_free(struct name_cache *cache) {
    profile_free(cache->profile);
    map_free(&cache->frames);
    map_free(&cache->stacks);
    *cache = (struct name_cache){0};
}
