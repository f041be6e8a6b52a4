// Statements for ClickHouse over HTTP, in SQL that both 18.16 and the current engine accept, and its RowBinary format.
// Users' text enters a statement only through sql_add_text(), as hexadecimal digits.
#pragma once

#include "base/cursor.h"
#include "store/http_client.h"
#include "store/store.h"

// For one thread at a time. Set `options` and `is_sharded`; the rest starts as zero.
struct clickhouse {
    const struct clickhouse_options *options;
    bool is_sharded;
    struct http_client client;
    struct buffer reply;
};

void clickhouse_close(struct clickhouse *clickhouse);
#define AUTO_CLICKHOUSE CLEANUP(clickhouse_close)

// Any node can speak for the cluster, so this takes the first that answers.
#define ANY_NODE SIZE_MAX

// `rows` may be NULL; otherwise the statement is a SELECT, and its RowBinary result holds until the next call.
MUST_USE struct error *clickhouse_run(struct clickhouse *clickhouse, size_t node, const char *sql, struct cursor *rows);
// Returns once every shard has its part. Does nothing for no rows.
MUST_USE struct error *clickhouse_insert(struct clickhouse *clickhouse, const char *table, const char *columns,
                                         struct str rows);
// For a result that has been read to its end.
MUST_USE struct error *clickhouse_check_rows(const struct cursor *rows);

// The table that spans all shards.
void sql_add_table(struct buffer *sql, const struct clickhouse *clickhouse, const char *table);
void sql_add_text(struct buffer *sql, const char *text);
// A condition on the `day` column.
void sql_add_days(struct buffer *sql, int64_t first_time, int64_t last_time);

static inline void row_add_u64(struct buffer *row, uint64_t value) {
    buffer_add_number(row, value, sizeof(uint64_t));
}

static inline void row_add_day(struct buffer *row, int64_t time) {
    buffer_add_number(row, (uint64_t)(time / DAY), sizeof(uint16_t));
}

static inline void row_add_string(struct buffer *row, struct str text) {
    buffer_add_varint(row, text.length);
    buffer_add_str(row, text);
}

static inline struct str row_string(struct cursor *row) {
    return cursor_bytes(row, cursor_varint(row));
}
