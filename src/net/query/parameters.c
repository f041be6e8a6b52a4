#include "net/query/parameters.h"

#include "analyze/select.h"
#include "net/api_time.h"

void parameter_values(const struct exchange *exchange, const char *name, text_vector *values) {
    VECTOR_FOR_EACH(parameter, &exchange->parameters)
        if (strcmp(parameter->name, name) == 0 && *parameter->value)
            vector_push(values, parameter->value);
}

static const char *prefixed(const struct exchange *exchange, const char *prefix, const char *name) {
    AUTO_FREE char *whole = xasprintf("%s%s", prefix, name);
    return exchange_parameter(exchange, whole);
}

static struct error *read_range(const struct exchange *exchange, const char *prefix, struct store_query *query) {
    if (!*prefixed(exchange, prefix, "since") && !*prefixed(exchange, prefix, "until") &&
        !*prefixed(exchange, prefix, "last"))
        prefix = "";
    int64_t now = clock_ns(CLOCK_REALTIME);
    TRY(parse_api_time("since", prefixed(exchange, prefix, "since"), now, &query->since));
    TRY(parse_api_time("until", prefixed(exchange, prefix, "until"), now, &query->until));
    const char *last = prefixed(exchange, prefix, "last");
    if (*last) {
        int64_t length = 0;
        TRY(error_wrap(parse_duration(last, &length), "last"));
        query->since = MAX(0, (query->until == INT64_MAX ? now : query->until) - length);
    }
    return query->since < query->until ? NULL : error_usage("until is not after since");
}

struct error *query_from_parameters(struct exchange *exchange, const char *prefix, struct store_query *query) {
    TRY(read_range(exchange, prefix, query));
    const char *event = exchange_parameter(exchange, "event");
    query->kind = *event ? event : NULL;
    AUTO_FREE char *name = xasprintf("%slabel", prefix);
    AUTO_VECTOR text_vector labels = {0};
    parameter_values(exchange, name, &labels);
    if (!labels.count)
        parameter_values(exchange, "label", &labels);
    VECTOR_FOR_EACH(label, &labels) {
        struct str key;
        struct str value;
        TRY(parse_label(*label, &key, &value));
        store_query_add_label(query, &exchange->arena, key, *label + key.length + 1);
    }
    return NULL;
}
