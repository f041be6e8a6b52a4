// Where a server keeps uploads: a folder, or ClickHouse. Any number of threads may select while one other puts and
// another expires.
#pragma once

#include "store/query.h"

struct store;

struct store_type {
    // Success means that all are stored durably. After a failure some may be, which a retry does not double.
    struct error *(*put)(struct store *store, const struct upload *const *uploads, size_t count);
    // Gives all that matches, or fails.
    struct error *(*select)(struct store *store, struct answer *answer);
    // Frees the space of what lies before `cutoff`, which may be 0.
    struct error *(*expire)(struct store *store, int64_t cutoff);
    // Whether it could take an upload and answer a query now.
    struct error *(*check)(struct store *store);
    void (*close)(struct store *store);
    int64_t put_interval; // uploads that come within this long are best put together
    int64_t expiry_interval;
};

// The first member of each kind of store.
struct store {
    const struct store_type *type;
    int64_t max_age; // 0 for no limit
};

// Makes the folder if need be, and locks it. Past `max_size` bytes the oldest uploads go.
MUST_USE struct error *folder_store_open(const char *path, uint64_t max_size, struct store **store);

// For queries alone, which need no lock. NULL unless the folder has segments.
struct store *folder_store_open_to_read(const char *path);

// Borrowed for the store's life.
struct clickhouse_options {
    text_vector urls;     // of the HTTP interface of every node
    const char *database; // made if need be
    const char *cluster;  // from ClickHouse's remote_servers; NULL for one node
    const char *login;    // USER:PASSWORD, or NULL
};

// Creates or migrates the tables.
MUST_USE struct error *clickhouse_store_open(const struct clickhouse_options *options, struct store **store);

// NULL is ignored.
void store_close(struct store **store);
// The oldest time that the store keeps now.
int64_t store_cutoff(const struct store *store);
// The caller frees `*profile`. It holds nothing from before the cutoff, whether or not that has been deleted yet.
MUST_USE struct error *store_select(struct store *store, const struct store_query *query, struct profile **profile);
