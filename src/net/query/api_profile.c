// The queries that are answered with a merged profile.
#include "analyze/select.h"
#include "format/wick.h"
#include "net/query/api.h"
#include "net/query/parameters.h"
#include "render/html.h"

#define BINARY_TYPE "application/octet-stream"
#define BASE_PREFIX "base_"
#define TITLE "wick serve"

enum {
    QUICK_LEVEL = 1
}; // of zstd: the answer is read once, and its reader is waiting

static struct error *select_profile(struct store *store, struct exchange *exchange, const char *prefix,
                                    struct profile **profile, struct measure *measure) {
    AUTO_STORE_QUERY struct store_query query = STORE_QUERY_ALL;
    TRY(query_from_parameters(exchange, prefix, &query));
    query.with_stacks = true;
    parameter_values(exchange, "keep", &query.listed_labels);
    const char *group_by = exchange_parameter(exchange, "group_by");
    if (*group_by)
        vector_push(&query.listed_labels, group_by);
    TRY(store_select(store, &query, profile));
    struct selection selection = {.value = exchange_parameter(exchange, "value"),
                                  .group_by = *group_by ? group_by : NULL};
    TRY(select_measure(*profile, &selection, measure));
    return select_stacks(*profile, &selection);
}

static bool asks_for_comparison(const struct exchange *exchange) {
    VECTOR_FOR_EACH(parameter, &exchange->parameters)
        if (str_starts_with(str_from(parameter->name), BASE_PREFIX) && *parameter->value)
            return true;
    return false;
}

static kind_id same_kind(const struct profile *from, kind_id id, struct profile *to) {
    struct kind kind = from->kinds.items[id];
    return profile_add_kind(to, profile_string(from, kind.name), profile_string(from, kind.unit));
}

typedef struct error *page_writer(const struct profile *, const struct html_options *, struct buffer *);

static struct error *answer_page(struct store *store, struct exchange *exchange, page_writer *write, const char *type) {
    AUTO_PROFILE struct profile *profile = NULL;
    AUTO_PROFILE struct profile *before = NULL;
    struct html_options options = {.is_partial = true, .title = TITLE, .normalize = true};
    TRY(select_profile(store, exchange, "", &profile, &options.measure));
    if (asks_for_comparison(exchange)) {
        TRY(select_profile(store, exchange, BASE_PREFIX, &before, &options.before.measure));
        options.before.profile = before;
        options.before_title = "baseline";
        if (profile->kinds.count)
            options.before.measure.kind = same_kind(profile, options.measure.kind, before);
        else if (before->kinds.count)
            options.measure.kind = same_kind(before, options.before.measure.kind, profile);
    }
    return write(profile, &options, exchange_reply(exchange, type));
}

struct error *answer_view(struct store *store, struct exchange *exchange) {
    return answer_page(store, exchange, html_write_payload, BINARY_TYPE);
}

struct error *answer_profile(struct store *store, struct exchange *exchange) {
    const char *name = exchange_parameter(exchange, "format");
    if (strcmp(name, "html") == 0)
        return answer_page(store, exchange, html_write_page, "text/html; charset=utf-8");
    const struct format *format = format_named(*name ? name : "wick");
    if (!format || !format->write)
        return error_usage("format: '%s' is not html, wick, folded, pprof or another that wick writes", name);
    AUTO_PROFILE struct profile *profile = NULL;
    struct write_options options = {.title = TITLE};
    TRY(select_profile(store, exchange, "", &profile, &options.measure));
    bool is_text = strcmp(format->name, "folded") == 0;
    struct buffer *out = exchange_reply(exchange, is_text ? "text/plain; charset=utf-8" : BINARY_TYPE);
    return format == &format_wick ? chunk_encode(profile, NULL, QUICK_LEVEL, out)
                                  : format->write(profile, &options, out);
}
