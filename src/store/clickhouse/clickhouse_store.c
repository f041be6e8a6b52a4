// The store in ClickHouse. It holds nothing but caches, so any number of servers can share the tables.
#include <pthread.h>

#include "model/copy.h"
#include "store/clickhouse/insert.h"
#include "store/clickhouse/names.h"
#include "store/clickhouse/schema.h"
#include "store/clickhouse/select.h"

struct clickhouse_store {
    struct store store;
    struct clickhouse writer;
    struct map written;
    pthread_mutex_t names_lock;
    struct name_cache names;
};

static struct clickhouse new_connection(const struct store *base) {
    const struct clickhouse *writer = &((const struct clickhouse_store *)base)->writer;
    return (struct clickhouse){.options = writer->options, .is_sharded = writer->is_sharded};
}

static struct error *put(struct store *base, const struct upload *const *uploads, size_t count) {
    struct clickhouse_store *store = (struct clickhouse_store *)base;
    return clickhouse_put(&store->writer, &store->written, uploads, count);
}

static struct error *name_stacks(struct name_cache *names, struct clickhouse *clickhouse, struct answer *answer,
                                 const u64_vector *hashes) {
    struct name_scope scope = {answer->profile->start, answer->profile->end, query_service(answer->query)};
    TRY(name_cache_fill(names, clickhouse, &scope, hashes));
    CLEANUP(copier_free) struct copier copier = {.from = names->profile, .to = answer->profile};
    VECTOR_FOR_EACH(sum, &answer->sums)
        sum->key.stack = copy_stack(&copier, (stack_id)map_get(&names->stacks, hashes->items[sum->key.stack]));
    return NULL;
}

static struct error *select_rows(struct store *base, struct answer *answer) {
    struct clickhouse_store *store = (struct clickhouse_store *)base;
    AUTO_CLICKHOUSE struct clickhouse clickhouse = new_connection(base);
    AUTO_VECTOR u64_vector hashes = {0};
    TRY(clickhouse_sum(&clickhouse, answer, &hashes));
    if (!hashes.count)
        return NULL;
    pthread_mutex_lock(&store->names_lock);
    struct error *error = name_stacks(&store->names, &clickhouse, answer, &hashes);
    pthread_mutex_unlock(&store->names_lock);
    return error;
}

static struct error *expire(struct store *base, int64_t cutoff) {
    AUTO_CLICKHOUSE struct clickhouse clickhouse = new_connection(base);
    return cutoff ? clickhouse_drop_days(&clickhouse, cutoff) : NULL;
}

static struct error *check(struct store *base) {
    AUTO_CLICKHOUSE struct clickhouse clickhouse = new_connection(base);
    return clickhouse_check(&clickhouse);
}

static void close_store(struct store *base) {
    struct clickhouse_store *store = (struct clickhouse_store *)base;
    clickhouse_close(&store->writer);
    map_free(&store->written);
    name_cache_free(&store->names);
    free(store);
}

// Each insert makes a part that ClickHouse must later merge, so it wants few and large ones.
static const struct store_type clickhouse_type = {
    put, select_rows, expire, check, close_store, .put_interval = 250 * MILLISECOND, .expiry_interval = 10 * MINUTE,
};

struct error *clickhouse_store_open(const struct clickhouse_options *options, struct store **store) {
    struct clickhouse_store *opened = xmalloc(sizeof(*opened));
    *opened = (struct clickhouse_store){{&clickhouse_type}, {options}, .names_lock = PTHREAD_MUTEX_INITIALIZER};
    struct error *error = clickhouse_migrate(&opened->writer);
    if (error)
        close_store(&opened->store);
    else
        *store = &opened->store;
    return error;
}
