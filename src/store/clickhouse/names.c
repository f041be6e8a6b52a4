#include "store/clickhouse/names.h"

#include <inttypes.h>

enum {
    MOST_CACHED_NODES = 4 << 20,
    MOST_CACHED_NAME_BYTES = 64 << 20,
    IDS_IN_STATEMENT = 10000, // within ClickHouse's 256 KiB for a statement
    // A list of ids costs ClickHouse about as much as this many rows for each id in it.
    ROWS_FOR_LISTED_ID = 8,
    ALWAYS_LISTED = 1000,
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

struct lookup {
    const char *columns, *table;
    const char *service; // or NULL
    const u64_vector *ids;
};

static void add_select(struct buffer *sql, const struct fetch *fetch, const struct lookup *lookup,
                       const char *columns) {
    buffer_printf(sql, "SELECT %s FROM ", columns);
    sql_add_table(sql, fetch->clickhouse, lookup->table);
    buffer_add(sql, " WHERE ");
    sql_add_days(sql, fetch->scope->first_time, fetch->scope->last_time);
    if (lookup->service) {
        buffer_add(sql, " AND service = ");
        sql_add_text(sql, lookup->service);
    }
}

static struct error *wants_most_rows(const struct fetch *fetch, const struct lookup *lookup, bool *wants_most) {
    AUTO_BUFFER struct buffer sql = {0};
    add_select(&sql, fetch, lookup, "count()");
    struct cursor reply;
    TRY(clickhouse_run(fetch->clickhouse, ANY_NODE, buffer_text(&sql), &reply));
    *wants_most = cursor_u64(&reply) <= lookup->ids->count * ROWS_FOR_LISTED_ID;
    return NULL;
}

// Appends the rows that have the ids, perhaps more than once and among others.
static struct error *fetch_rows(const struct fetch *fetch, const struct lookup *lookup, struct buffer *rows) {
    const u64_vector *ids = lookup->ids;
    bool takes_all = false;
    if (ids->count > ALWAYS_LISTED)
        TRY(wants_most_rows(fetch, lookup, &takes_all));
    size_t batch = takes_all ? ids->count : IDS_IN_STATEMENT;
    for (size_t first = 0; first < ids->count; first += batch) {
        AUTO_BUFFER struct buffer sql = {0};
        add_select(&sql, fetch, lookup, lookup->columns);
        size_t end = MIN(ids->count, first + batch);
        for (size_t i = first; i < end && !takes_all; i++)
            buffer_printf(&sql, "%s%" PRIu64 "%s", i == first ? " AND id IN (" : "", ids->items[i],
                          i + 1 < end ? "," : ")");
        struct cursor reply;
        TRY(clickhouse_run(fetch->clickhouse, ANY_NODE, buffer_text(&sql), &reply));
        buffer_add_str(rows, cursor_bytes(&reply, cursor_left(&reply)));
    }
    return NULL;
}

#define FRAME_COLUMNS "id, name, file, module, line, kind, role, tier, flags, mark"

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

// A stack's hash, and the hashes of its frames from the root.
struct stack_row {
    uint64_t hash;
    struct cursor frames;
};

typedef VECTOR(struct stack_row) stack_rows;

static struct error *fetch_frames(const struct fetch *fetch, const stack_rows *stacks) {
    struct name_cache *cache = fetch->cache;
    CLEANUP(map_free) struct map seen = {0};
    AUTO_VECTOR u64_vector missing = {0};
    VECTOR_FOR_EACH(stack, stacks) {
        for (struct cursor frames = stack->frames; cursor_left(&frames);) {
            uint64_t hash = cursor_u64(&frames);
            bool added = false;
            map_insert(&seen, hash, &added);
            if (added && !map_find(&cache->frames, hash))
                vector_push(&missing, hash);
        }
    }
    vector_sort(&missing, compare_hashes);
    AUTO_BUFFER struct buffer fetched = {0};
    TRY(fetch_rows(fetch, &(struct lookup){FRAME_COLUMNS, "frames", NULL, &missing}, &fetched));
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

static struct error *pick_stacks(struct str fetched, const u64_vector *hashes, stack_rows *stacks) {
    struct cursor rows = cursor_over(fetched.data, fetched.length);
    while (cursor_left(&rows)) {
        struct stack_row row = {.hash = cursor_u64(&rows)};
        row.frames = cursor_slice(&rows, cursor_varint(&rows) * sizeof(uint64_t));
        if (bsearch(&row.hash, hashes->items, hashes->count, sizeof(uint64_t), compare_hashes))
            vector_push(stacks, row);
    }
    return clickhouse_check_rows(&rows);
}

static struct error *fetch_stacks(const struct fetch *fetch, const u64_vector *hashes) {
    struct name_cache *cache = fetch->cache;
    AUTO_BUFFER struct buffer fetched = {0};
    AUTO_VECTOR stack_rows stacks = {0};
    TRY(fetch_rows(fetch, &(struct lookup){"id, frames", "stacks", fetch->scope->service, hashes}, &fetched));
    TRY(pick_stacks(buffer_str(&fetched), hashes, &stacks));
    TRY(fetch_frames(fetch, &stacks));
    VECTOR_FOR_EACH(row, &stacks) {
        stack_id stack = ROOT_STACK;
        while (cursor_left(&row->frames)) {
            const uint64_t *frame = map_find(&cache->frames, cursor_u64(&row->frames));
            if (!frame)
                return incomplete("frames");
            stack = profile_push(cache->profile, stack, (frame_id)*frame);
        }
        map_put(&cache->stacks, row->hash, stack);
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
