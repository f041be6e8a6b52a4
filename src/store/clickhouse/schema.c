#include "store/clickhouse/schema.h"

#include <ctype.h>
#include <inttypes.h>

// ReplacingMergeTree keeps one row for each sorting key, and a row always goes to the same shard, so a repeated insert
// counts once when read with FINAL. Each day has its own stacks and frames, and can be dropped whole.
static const struct table {
    const char *name, *columns, *sorting_key, *sharding_key;
} tables[] = {
    {"frames",
     "day Date, id UInt64, name String, file String, module String, line UInt32, kind UInt8, role UInt8, tier UInt8, "
     "flags UInt8, mark UInt32",
     "id", "id"},
    {"stacks", "day Date, service String, id UInt64, frames Array(UInt64)", "service, id", "id"},
    {"samples",
     "day Date, kind String, unit String, service String, time UInt64, duration UInt64, series UInt64, upload UInt64, "
     "label_keys Array(String), label_values Array(String), total_count UInt64, total_weight UInt64, "
     "total_bytes UInt64, period UInt64, stacks Array(UInt64), counts Array(UInt64), extra_weights Array(UInt64), "
     "bytes Array(UInt64)",
     "kind, service, time, series, unit, upload", "upload"},
};

struct node {
    struct clickhouse *clickhouse;
    size_t number;
    const char *database;
};

static struct error *run(const struct node *node, char *sql, struct cursor *rows) {
    AUTO_FREE char *owned = sql;
    return clickhouse_run(node->clickhouse, node->number, owned, rows);
}

// Takes `sql`, which must give one UInt64.
static struct error *select_number(const struct node *node, char *sql, uint64_t *number) {
    struct cursor rows;
    TRY(run(node, sql, &rows));
    *number = cursor_u64(&rows);
    return clickhouse_check_rows(&rows);
}

static struct error *create_tables(const struct node *node) {
    struct cursor rows;
    TRY(run(node, xstrdup("SELECT version()"), &rows));
    struct str version = row_string(&rows);
    uint64_t year = 0;
    bool is_modern = str_to_u64(str_take_until(&version, '.'), &year) && year >= 21;
    for (const struct table *table = tables; table < tables + ARRAY_SIZE(tables); table++)
        TRY(run(node,
                xasprintf("CREATE TABLE IF NOT EXISTS `%s`.%s (%s) ENGINE = ReplacingMergeTree PARTITION BY day "
                          "ORDER BY (%s) SETTINGS index_granularity = 1024%s",
                          node->database, table->name, table->columns, table->sorting_key,
                          is_modern ? ", fsync_after_insert = 1, fsync_part_directory = 1" : ""),
                NULL));
    // Most of the space goes to hashes that recur, and zstd finds many more of them than the default, LZ4.
    if (is_modern) {
        TRY(run(node, xasprintf("ALTER TABLE `%s`.samples MODIFY COLUMN stacks CODEC(ZSTD)", node->database), NULL));
        TRY(run(node, xasprintf("ALTER TABLE `%s`.stacks MODIFY COLUMN frames CODEC(ZSTD)", node->database), NULL));
    }
    return NULL;
}

// Step N makes version N + 1. Servers may start together, or stop in the middle, so each must be safe to repeat.
static struct error *(*const migrations[])(const struct node *) = {create_tables};

static struct error *migrate_node(const struct node *node) {
    TRY(run(node, xasprintf("CREATE DATABASE IF NOT EXISTS `%s`", node->database), NULL));
    TRY(run(node,
            xasprintf("CREATE TABLE IF NOT EXISTS `%s`.migrations (version UInt64) ENGINE = MergeTree ORDER BY version",
                      node->database),
            NULL));
    uint64_t version = 0;
    struct cursor rows;
    TRY(run(node, xasprintf("SELECT version FROM `%s`.migrations ORDER BY version DESC LIMIT 1", node->database),
            &rows));
    if (cursor_left(&rows))
        version = cursor_u64(&rows);
    if (version > ARRAY_SIZE(migrations))
        return error_new("the database %s has schema %" PRIu64 ", from a newer wick; upgrade this one", node->database,
                         version);
    for (; version < ARRAY_SIZE(migrations); version++) {
        TRY(migrations[version](node));
        TRY(run(node, xasprintf("INSERT INTO `%s`.migrations VALUES (%" PRIu64 ")", node->database, version + 1),
                NULL));
    }
    const char *cluster = node->clickhouse->options->cluster;
    for (const struct table *table = tables; cluster && table < tables + ARRAY_SIZE(tables); table++)
        TRY(run(
            node,
            xasprintf("CREATE TABLE IF NOT EXISTS `%s`.%s_all AS `%s`.%s ENGINE = Distributed('%s', '%s', '%s', %s)",
                      node->database, table->name, node->database, table->name, cluster, node->database, table->name,
                      table->sharding_key),
            NULL));
    return NULL;
}

static struct error *check_name(const char *flag, const char *name) {
    for (const char *at = name; *at && (isalnum((unsigned char)*at) || *at == '_' || *at == '-'); at++)
        if (!at[1])
            return NULL;
    return error_usage("%s takes letters, digits, '_' and '-', not '%s'", flag, name);
}

static struct error *check_cluster(const struct node *node) {
    const struct clickhouse_options *options = node->clickhouse->options;
    uint64_t size = 0;
    TRY(check_name("--cluster", options->cluster));
    TRY(select_number(node, xasprintf("SELECT count() FROM system.clusters WHERE cluster = '%s'", options->cluster),
                      &size));
    if (!size)
        return error_new("ClickHouse has no cluster '%s'; see remote_servers in its configuration", options->cluster);
    if (size > options->urls.count)
        return error_usage("the cluster %s has %" PRIu64 " nodes; give each with a --clickhouse of its own",
                           options->cluster, size);
    return NULL;
}

struct error *clickhouse_migrate(struct clickhouse *clickhouse) {
    const struct clickhouse_options *options = clickhouse->options;
    const struct node first = {clickhouse, 0, options->database};
    TRY(check_name("--database", options->database));
    if (options->cluster)
        TRY(check_cluster(&first));
    // Without this, forgetting --cluster would quietly show one shard's part.
    uint64_t spanning = 0;
    TRY(select_number(&first,
                      xasprintf("SELECT count() FROM system.tables WHERE database = '%s' AND name = 'samples_all'",
                                options->database),
                      &spanning));
    if (!options->cluster && (spanning || options->urls.count > 1))
        return error_usage("the database %s is to span several nodes; name their cluster with --cluster",
                           options->database);
    clickhouse->is_sharded = options->cluster != NULL;
    for (struct node node = first; node.number < options->urls.count; node.number++)
        TRY(migrate_node(&node));
    return clickhouse_check(clickhouse);
}

struct error *clickhouse_check(struct clickhouse *clickhouse) {
    AUTO_BUFFER struct buffer sql = {0};
    buffer_add(&sql, "SELECT count() FROM ");
    sql_add_table(&sql, clickhouse, "samples");
    buffer_add(&sql, " WHERE kind = ''");
    struct cursor rows;
    return clickhouse_run(clickhouse, ANY_NODE, buffer_text(&sql), &rows);
}

// A day's partition has the id YYYYMMDD.
static struct error *drop_old_partitions(const struct node *node, const char *table, int64_t cutoff) {
    struct cursor rows;
    TRY(run(node,
            xasprintf("SELECT DISTINCT toUInt64(partition_id) FROM system.parts WHERE active AND database = '%s' AND "
                      "table = '%s' AND max_date < toDate(%" PRId64 ")",
                      node->database, table, cutoff / DAY),
            &rows));
    AUTO_VECTOR u64_vector days = {0};
    while (cursor_left(&rows))
        vector_push(&days, cursor_u64(&rows));
    TRY(clickhouse_check_rows(&rows));
    VECTOR_FOR_EACH(day, &days)
        TRY(run(node, xasprintf("ALTER TABLE `%s`.%s DROP PARTITION ID '%08" PRIu64 "'", node->database, table, *day),
                NULL));
    return NULL;
}

// Samples go first, from every node, so that none is ever left without its stacks.
struct error *clickhouse_drop_days(struct clickhouse *clickhouse, int64_t cutoff) {
    for (size_t table = ARRAY_SIZE(tables); table-- > 0;)
        for (struct node node = {clickhouse, 0, clickhouse->options->database};
             node.number < clickhouse->options->urls.count; node.number++)
            TRY(drop_old_partitions(&node, tables[table].name, cutoff));
    return NULL;
}
