#include "store/clickhouse/select.h"

#include <inttypes.h>

static void add_label_value(struct buffer *sql, const char *key) {
    if (strcmp(key, "service") == 0) { // a column of its own, and part of the sorting key
        buffer_add(sql, "service");
        return;
    }
    buffer_add(sql, "label_values[indexOf(label_keys, ");
    sql_add_text(sql, key);
    buffer_add(sql, ")]");
}

static void add_matcher(struct buffer *sql, const struct label_matcher *matcher) {
    AUTO_FREE char *anchored = xasprintf("^(?:%s)$", matcher->value);
    buffer_printf(sql, " AND %s%s(", matcher->is_negated ? "NOT " : "", matcher->is_regex ? "match" : "equals");
    add_label_value(sql, matcher->key);
    buffer_add(sql, ", ");
    sql_add_text(sql, matcher->is_regex ? anchored : matcher->value);
    buffer_add_char(sql, ')');
}

static void add_conditions(struct buffer *sql, const struct answer *answer) {
    const struct store_query *query = answer->query;
    buffer_add(sql, " WHERE ");
    sql_add_days(sql, answer->since, query->until - 1);
    buffer_printf(sql, " AND time >= %" PRId64 " AND time < %" PRId64, answer->since, query->until);
    if (query->kind) {
        buffer_add(sql, " AND kind = ");
        sql_add_text(sql, query->kind);
    }
    VECTOR_FOR_EACH(matcher, &query->matchers)
        add_matcher(sql, matcher);
}

// What tells groups of rows apart, besides the stack. read_group() reads it.
static void add_group(struct buffer *sql, const struct store_query *query) {
    buffer_add(sql, "kind, unit");
    if (query->step)
        buffer_printf(sql, ", toUInt32(intDiv(time - %" PRId64 ", %" PRId64 "))", query->since, query->step);
    if (query->labels == KEEP_ALL_LABELS)
        buffer_add(sql, ", label_keys, label_values");
    if (query->labels == KEEP_EACH_LABEL)
        buffer_add(sql, ", label_key, label_value");
    for (size_t i = 0; query->labels == KEEP_LISTED_LABELS && i < query->listed_labels.count; i++) {
        buffer_add(sql, ", ");
        add_label_value(sql, query->listed_labels.items[i]);
    }
}

static labels_id read_labels(struct cursor *row, const struct store_query *query, struct profile *profile) {
    AUTO_VECTOR VECTOR(struct label) labels = {0};
    if (query->labels == KEEP_LISTED_LABELS) {
        VECTOR_FOR_EACH(key, &query->listed_labels)
            vector_push(&labels, (struct label){.key = profile_add_text(profile, *key)});
    } else {
        bool is_array = query->labels == KEEP_ALL_LABELS;
        for (uint64_t left = is_array ? cursor_varint(row) : 1; left && !row->failed; left--)
            vector_push(&labels, (struct label){.key = profile_add_string(profile, row_string(row))});
        if (is_array && cursor_varint(row) != labels.count)
            cursor_fail(row);
    }
    VECTOR_FOR_EACH(label, &labels)
        label->value = profile_add_string(profile, row_string(row));
    return profile_add_labels(profile, labels.items, labels.count);
}

static struct answer_key read_group(struct cursor *row, const struct answer *answer) {
    struct str kind = row_string(row);
    struct answer_key key = {.kind = profile_add_kind(answer->profile, kind, row_string(row))};
    key.slot = answer->query->step ? cursor_u32(row) : 0;
    key.labels = read_labels(row, answer->query, answer->profile);
    return key;
}

static struct sums read_sums(struct cursor *row) {
    struct sums sums = {.count = cursor_u64(row)};
    sums.weight = cursor_u64(row);
    sums.bytes = cursor_u64(row);
    return sums;
}

static void add_statement(struct buffer *sql, const struct clickhouse *clickhouse, const struct answer *answer) {
    const struct store_query *query = answer->query;
    buffer_add(sql, "SELECT ");
    add_group(sql, query);
    buffer_add(sql, ", min(time), max(time + duration), ");
    if (query->with_stacks)
        buffer_add(sql, "sum(one_count), sum(one_count * period + one_extra), sum(one_bytes), stack FROM ");
    else
        buffer_add(sql, "sum(total_count), sum(total_weight), sum(total_bytes) FROM ");
    sql_add_table(sql, clickhouse, "samples");
    buffer_add(sql, " FINAL");
    if (query->with_stacks)
        buffer_add(sql,
                   " ARRAY JOIN stacks AS stack, counts AS one_count, extra_weights AS one_extra, bytes AS one_bytes");
    else if (query->labels == KEEP_EACH_LABEL)
        buffer_add(sql, " ARRAY JOIN label_keys AS label_key, label_values AS label_value");
    add_conditions(sql, answer);
    buffer_add(sql, " GROUP BY ");
    add_group(sql, query);
    buffer_add(sql, query->with_stacks ? ", stack" : "");
}

struct error *clickhouse_sum(struct clickhouse *clickhouse, struct answer *answer, u64_vector *stack_hashes) {
    AUTO_BUFFER struct buffer sql = {0};
    add_statement(&sql, clickhouse, answer);
    struct cursor rows;
    TRY(clickhouse_run(clickhouse, ANY_NODE, buffer_text(&sql), &rows));
    while (cursor_left(&rows)) {
        struct answer_key key = read_group(&rows, answer);
        profile_cover_time(answer->profile, (int64_t)cursor_u64(&rows));
        profile_cover_time(answer->profile, (int64_t)cursor_u64(&rows));
        struct sums sums = read_sums(&rows);
        if (answer->query->with_stacks) {
            key.stack = (stack_id)stack_hashes->count;
            vector_push(stack_hashes, cursor_u64(&rows));
        }
        TRY(answer_add(answer, key, sums));
    }
    return clickhouse_check_rows(&rows);
}

const char *query_service(const struct store_query *query) {
    VECTOR_FOR_EACH(matcher, &query->matchers)
        if (strcmp(matcher->key, "service") == 0 && !matcher->is_regex && !matcher->is_negated)
            return matcher->value;
    return NULL;
}
