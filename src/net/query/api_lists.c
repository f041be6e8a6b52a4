// The queries that are answered in JSON.
#include "codec/json_writer.h"
#include "net/query/api.h"
#include "net/query/parameters.h"
#include "net/query/series.h"

#define JSON_TYPE "application/json"

enum {
    DEFAULT_POINTS = 180
};

struct error *answer_kinds(struct store *store, struct exchange *exchange) {
    AUTO_STORE_QUERY struct store_query query = STORE_QUERY_ALL;
    TRY(query_from_parameters(exchange, "", &query));
    AUTO_PROFILE struct profile *profile = NULL;
    TRY(store_select(store, &query, &profile));
    struct json_writer json = {exchange_reply(exchange, JSON_TYPE)};
    json_begin_object(&json);
    json_integer(json_key(&json, "start_ms"), profile->samples.count ? profile->start / MILLISECOND : 0);
    json_integer(json_key(&json, "end_ms"), profile->samples.count ? profile->end / MILLISECOND : 0);
    json_begin_array(json_key(&json, "kinds"));
    for (kind_id i = 0; i < profile->kinds.count; i++) {
        struct measure measure = {(profile->default_kind + i) % profile->kinds.count, VALUE_WEIGHT};
        json_begin_object(&json);
        json_text(json_key(&json, "name"), measure_name(profile, measure));
        json_text(json_key(&json, "unit"), measure_unit(profile, measure));
        json_number(json_key(&json, "samples"), measure_total(profile, (struct measure){measure.kind, VALUE_SAMPLES}));
        json_number(json_key(&json, "weight"), measure_total(profile, measure));
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    json_end_line(&json);
    return NULL;
}

struct error *answer_labels(struct store *store, struct exchange *exchange) {
    AUTO_STORE_QUERY struct store_query query = STORE_QUERY_ALL;
    TRY(query_from_parameters(exchange, "", &query));
    query.labels = KEEP_EACH_LABEL;
    AUTO_PROFILE struct profile *profile = NULL;
    TRY(store_select(store, &query, &profile));
    AUTO_VECTOR text_labels labels = {0};
    text_labels_collect(profile, &labels);
    text_labels_sort(&labels);
    struct json_writer json = {exchange_reply(exchange, JSON_TYPE)};
    json_begin_object(&json);
    json_begin_object(json_key(&json, "labels"));
    for (size_t i = 0; i < labels.count;) {
        const char *key = labels.items[i].key;
        json_begin_array(json_key(&json, key));
        for (; i < labels.count && strcmp(labels.items[i].key, key) == 0; i++)
            json_text(&json, labels.items[i].value);
        json_end_array(&json);
    }
    json_end_object(&json);
    json_end_object(&json);
    json_end_line(&json);
    return NULL;
}

static void write_series(struct json_writer *json, const struct profile *profile, const struct series *series) {
    json_begin_object(json);
    json_begin_object(json_key(json, "labels"));
    size_t count = 0;
    const struct label *labels = profile_labels(profile, series->labels, &count);
    for (size_t i = 0; i < count; i++)
        json_string(json_key_str(json, profile_string(profile, labels[i].key)),
                    profile_string(profile, labels[i].value));
    json_end_object(json);
    json_number(json_key(json, "total"), series->total);
    json_begin_array(json_key(json, "points"));
    VECTOR_FOR_EACH(point, &series->points) {
        json_begin_array(json);
        json_integer(json, point->time / MILLISECOND);
        json_number(json, point->value);
        json_end_array(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static struct error *read_series_query(struct exchange *exchange, struct store_query *query) {
    TRY(query_from_parameters(exchange, "", query));
    if (query->until == INT64_MAX)
        query->until = MAX(clock_ns(CLOCK_REALTIME), query->since) + 1;
    if (!query->since)
        query->since = MAX(0, query->until - HOUR);
    parameter_values(exchange, "group_by", &query->listed_labels);
    const char *step = exchange_parameter(exchange, "step");
    if (*step)
        TRY(error_wrap(parse_duration(step, &query->step), "step"));
    if (!query->step)
        query->step = ((query->until - query->since) / DEFAULT_POINTS / UPLOAD_SLICE + 1) * UPLOAD_SLICE;
    return NULL;
}

struct error *answer_series(struct store *store, struct exchange *exchange) {
    AUTO_STORE_QUERY struct store_query query = STORE_QUERY_ALL;
    TRY(read_series_query(exchange, &query));
    AUTO_PROFILE struct profile *profile = NULL;
    TRY(store_select(store, &query, &profile));
    struct measure measure = {profile->default_kind, VALUE_WEIGHT};
    CLEANUP(series_list_free) series_list list = {0};
    series_collect(profile, measure, &list);
    struct json_writer json = {exchange_reply(exchange, JSON_TYPE)};
    json_begin_object(&json);
    json_text(json_key(&json, "event"), measure_name(profile, measure));
    json_text(json_key(&json, "unit"), measure_unit(profile, measure));
    json_integer(json_key(&json, "step_ms"), query.step / MILLISECOND);
    json_begin_array(json_key(&json, "series"));
    VECTOR_FOR_EACH(series, &list)
        write_series(&json, profile, series);
    json_end_array(&json);
    json_end_object(&json);
    json_end_line(&json);
    return NULL;
}
