#include "store/clickhouse/connection.h"

#include <inttypes.h>

#include "codec/url.h"

enum {
    LARGEST_REPLY = 1 << 30,
    LAST_DAY = 47482
}; // 2100-01-01
static const int64_t timeout = 2 * MINUTE;

// Each of these, at its other value, turns a failure into a quietly wrong total.
static const struct {
    const char *name, *value;
} settings[] = {
    {"insert_distributed_sync", "1"}, // or an insert is acknowledged while a shard is down
    {"skip_unavailable_shards", "0"},
    {"wait_end_of_query", "1"}, // or a failure can follow a status of 200
    {"buffer_size", "268435456"},
};

void clickhouse_close(struct clickhouse *clickhouse) {
    http_client_close(&clickhouse->client);
    buffer_free(&clickhouse->reply);
}

// `answered` tells a refusal from a node that is not there.
static struct error *send_to(struct clickhouse *clickhouse, const char *node, const char *sql, struct str data,
                             bool *answered) {
    AUTO_BUFFER struct buffer url = {0};
    url_join(&url, node, "/");
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
        url_add_parameter(&url, settings[i].name, str_from(settings[i].value));
    if (data.length)
        url_add_parameter(&url, "query", str_from(sql));
    struct http_call call = {
        .url = buffer_text(&url),
        .content_type = "application/octet-stream",
        .body = data.length ? data : str_from(sql),
        .token = clickhouse->options->login,
        .timeout = timeout,
        .reply_limit = LARGEST_REPLY,
    };
    int status = 0;
    struct error *error = http_send(&clickhouse->client, &call, &status, &clickhouse->reply);
    *answered = status != 0;
    if (!error && status != 200)
        error = http_status_error(status, buffer_str(&clickhouse->reply));
    AUTO_FREE char *shown = url_for_display(node);
    return error_wrap(error, "ClickHouse at %s", shown);
}

static struct error *send_statement(struct clickhouse *clickhouse, size_t node, const char *sql, struct str data) {
    const text_vector *urls = &clickhouse->options->urls;
    bool answered = false;
    if (node != ANY_NODE)
        return send_to(clickhouse, urls->items[node], sql, data, &answered);
    struct error *error = NULL;
    for (size_t i = 0; i < urls->count && !answered; i++) {
        error_free(error);
        error = send_to(clickhouse, urls->items[i], sql, data, &answered);
    }
    return error;
}

struct error *clickhouse_run(struct clickhouse *clickhouse, size_t node, const char *sql, struct cursor *rows) {
    AUTO_FREE char *statement = xasprintf("%s%s", sql, rows ? " FORMAT RowBinary" : "");
    TRY(send_statement(clickhouse, node, statement, STR("")));
    if (rows)
        *rows = cursor_over(clickhouse->reply.data, clickhouse->reply.length);
    return NULL;
}

struct error *clickhouse_insert(struct clickhouse *clickhouse, const char *table, const char *columns,
                                struct str rows) {
    if (!rows.length)
        return NULL;
    AUTO_BUFFER struct buffer sql = {0};
    buffer_add(&sql, "INSERT INTO ");
    sql_add_table(&sql, clickhouse, table);
    buffer_printf(&sql, " (%s) FORMAT RowBinary", columns);
    return send_statement(clickhouse, ANY_NODE, buffer_text(&sql), rows);
}

struct error *clickhouse_check_rows(const struct cursor *rows) {
    return rows->failed ? error_new("ClickHouse's answer is not the RowBinary that was asked for") : NULL;
}

void sql_add_table(struct buffer *sql, const struct clickhouse *clickhouse, const char *table) {
    buffer_printf(sql, "`%s`.%s%s", clickhouse->options->database, table, clickhouse->is_sharded ? "_all" : "");
}

void sql_add_text(struct buffer *sql, const char *text) {
    buffer_add(sql, "unhex('");
    for (; *text; text++)
        buffer_printf(sql, "%02x", (unsigned char)*text);
    buffer_add(sql, "')");
}

void sql_add_days(struct buffer *sql, int64_t first_time, int64_t last_time) {
    buffer_printf(sql, "day >= toDate(%" PRId64 ") AND day <= toDate(%" PRId64 ")", MIN(first_time / DAY, LAST_DAY),
                  MIN(last_time / DAY, LAST_DAY));
}
