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

static void add_conditions(struct buffer *sql, const struct store_query *query, int64_t since, int64_t until) {
    buffer_add(sql, " WHERE ");
    sql_add_days(sql, since, until - 1);
    buffer_printf(sql, " AND time >= %" PRId64 " AND time < %" PRId64, since, until);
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

struct group {
    uint64_t hash;
    struct answer_key key;
    struct sums sums;
};

typedef VECTOR(struct group) group_list;

static void add_group_hash(struct buffer *sql, const struct store_query *query) {
    buffer_add(sql, "cityHash64(");
    add_group(sql, query);
    buffer_add_char(sql, ')');
}

// This reads none of the large arrays.
static struct error *sum_groups(struct clickhouse *clickhouse, struct answer *answer, group_list *groups) {
    const struct store_query *query = answer->query;
    AUTO_BUFFER struct buffer sql = {0};
    buffer_add(&sql, "SELECT ");
    add_group(&sql, query);
    buffer_add(&sql, ", ");
    add_group_hash(&sql, query);
    buffer_add(&sql, ", min(time), max(time + duration), sum(total_count), sum(total_weight), sum(total_bytes) FROM ");
    sql_add_table(&sql, clickhouse, "samples");
    buffer_add(&sql, " FINAL");
    if (query->labels == KEEP_EACH_LABEL)
        buffer_add(&sql, " ARRAY JOIN label_keys AS label_key, label_values AS label_value");
    add_conditions(&sql, query, answer->since, query->until);
    buffer_add(&sql, " GROUP BY ");
    add_group(&sql, query);
    struct cursor rows;
    TRY(clickhouse_run(clickhouse, ANY_NODE, buffer_text(&sql), &rows));
    while (cursor_left(&rows)) {
        struct group group = {.key = read_group(&rows, answer)};
        group.hash = cursor_u64(&rows);
        profile_cover_time(answer->profile, (int64_t)(cursor_u64(&rows) & INT64_MAX / 2));
        profile_cover_time(answer->profile, (int64_t)(cursor_u64(&rows) & INT64_MAX / 2));
        group.sums = read_sums(&rows);
        vector_push(groups, group);
    }
    return clickhouse_check_rows(&rows);
}

// Whatever is grouped by is repeated for each stack of a row. Strings there take five times as long as nothing, so a
// group is known by its hash, and a lone group by nothing.
static void add_stacks_statement(struct buffer *sql, const struct clickhouse *clickhouse, const struct answer *answer,
                                 const group_list *groups) {
    const struct store_query *query = answer->query;
    const char *group_column = groups->count > 1 ? "group_hash, " : "";
    bool has_bytes = false;
    VECTOR_FOR_EACH(group, groups)
        has_bytes |= group->sums.bytes != 0;
    buffer_printf(sql, "SELECT %sstack, sum(one_count), sum(one_count * period + one_extra), %s FROM ", group_column,
                  has_bytes ? "sum(one_bytes)" : "toUInt64(0)");
    sql_add_table(sql, clickhouse, "samples");
    buffer_printf(sql, " FINAL ARRAY JOIN stacks AS stack, counts AS one_count, extra_weights AS one_extra%s",
                  has_bytes ? ", bytes AS one_bytes" : "");
    if (groups->count > 1) {
        buffer_add(sql, ", arrayResize(emptyArrayUInt64(), length(stacks), ");
        add_group_hash(sql, query);
        buffer_add(sql, ") AS group_hash");
    }
    add_conditions(sql, query, answer->profile->start, MIN(query->until, answer->profile->end + 1));
    if (groups->count == 1) {
        buffer_add(sql, " AND ");
        add_group_hash(sql, query);
        buffer_printf(sql, " = %" PRIu64, groups->items[0].hash);
    }
    // A block of the usual 65,536 rows would unfold into millions, far more than a cache holds.
    buffer_printf(sql, " GROUP BY %sstack SETTINGS max_block_size = 1024", group_column);
}

static struct error *sum_stacks(struct clickhouse *clickhouse, struct answer *answer, const group_list *groups,
                                u64_vector *stack_hashes) {
    CLEANUP(map_free) struct map by_hash = {0};
    VECTOR_FOR_EACH(group, groups)
        map_put_pointer(&by_hash, group->hash, group);
    AUTO_BUFFER struct buffer sql = {0};
    add_stacks_statement(&sql, clickhouse, answer, groups);
    struct cursor rows;
    TRY(clickhouse_run(clickhouse, ANY_NODE, buffer_text(&sql), &rows));
    while (cursor_left(&rows)) {
        const struct group *group = groups->count > 1 ? map_get_pointer(&by_hash, cursor_u64(&rows)) : groups->items;
        uint64_t stack = cursor_u64(&rows);
        struct sums sums = read_sums(&rows);
        if (!group) // its first upload came after the query began
            continue;
        struct answer_key key = group->key;
        key.stack = (stack_id)stack_hashes->count;
        vector_push(stack_hashes, stack);
        TRY(answer_add(answer, key, sums));
    }
    return clickhouse_check_rows(&rows);
}

struct error *clickhouse_sum(struct clickhouse *clickhouse, struct answer *answer, u64_vector *stack_hashes) {
    AUTO_VECTOR group_list groups = {0};
    TRY(sum_groups(clickhouse, answer, &groups));
    if (answer->query->with_stacks && groups.count)
        return sum_stacks(clickhouse, answer, &groups, stack_hashes);
    VECTOR_FOR_EACH(group, &groups)
        TRY(answer_add(answer, group->key, group->sums));
    return NULL;
}

const char *query_service(const struct store_query *query) {
    VECTOR_FOR_EACH(matcher, &query->matchers)
        if (strcmp(matcher->key, "service") == 0 && !matcher->is_regex && !matcher->is_negated)
            return matcher->value;
    return NULL;
}
