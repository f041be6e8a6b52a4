// The calls that Grafana's Pyroscope data source makes.
#include "codec/protobuf.h"
#include "format/pprof.h"
#include "net/ingest/intake.h"
#include "net/pyroscope_schema.h"
#include "net/query/api.h"
#include "net/query/flame_levels.h"
#include "net/query/querier_request.h"
#include "net/query/series.h"

enum {
    DEFAULT_MOST_NODES = 16384,
    LARGEST_REQUEST = 1 << 20
};

static void add_label_pair(struct buffer *out, uint32_t field, const char *name, struct str value) {
    size_t start = proto_begin(out, field);
    proto_add_bytes(out, LABEL_PAIR_NAME, str_from(name));
    proto_add_bytes(out, LABEL_PAIR_VALUE, value);
    proto_end(out, start);
}

static void add_label_pairs(struct buffer *out, uint32_t field, const struct profile *profile, labels_id set) {
    size_t count = 0;
    const struct label *labels = profile_labels(profile, set, &count);
    for (size_t i = 0; i < count; i++)
        add_label_pair(out, field, pyroscope_label_name(profile_text(profile, labels[i].key)),
                       profile_string(profile, labels[i].value));
}

#define FOR_EACH_MEASURE(measure, kind) \
    for (struct measure measure = {kind, VALUE_WEIGHT}; (measure).value <= VALUE_SAMPLES; (measure).value++)

static void add_profile_type(struct buffer *out, const struct profile_type *type) {
    size_t start = proto_begin(out, RESPONSE_ITEM);
    size_t id = proto_begin(out, PROFILE_TYPE_ID);
    profile_type_id(type, out);
    proto_end(out, id);
    proto_add_bytes(out, PROFILE_TYPE_NAME, str_from(type->parts[0]));
    for (uint32_t part = 1; part < PROFILE_TYPE_PARTS; part++)
        proto_add_bytes(out, PROFILE_TYPE_SAMPLE_TYPE + part - 1, str_from(type->parts[part]));
    proto_end(out, start);
}

static struct error *profile_types(const struct querier_request *request, struct buffer *out) {
    AUTO_PROFILE struct profile *profile = NULL;
    TRY(querier_select(request, (struct store_query){0}, &profile, NULL));
    struct profile_type type;
    for (kind_id kind = 0; kind < profile->kinds.count; kind++)
        FOR_EACH_MEASURE(measure, kind)
    if (profile_type_of(profile, measure, &type))
        add_profile_type(out, &type);
    return NULL;
}

// The names, or else the values of the one that the request names.
static struct error *list_labels(const struct querier_request *request, bool names, struct buffer *out) {
    struct store_query query = {.labels = names ? KEEP_EACH_LABEL : KEEP_LISTED_LABELS};
    query.listed_labels = (text_vector){(const char *[]){request->name}, 1, 1};
    AUTO_PROFILE struct profile *profile = NULL;
    TRY(querier_select(request, query, &profile, NULL));
    AUTO_VECTOR text_labels labels = {0};
    text_labels_collect(profile, &labels);
    for (size_t i = 0; names && i < labels.count; i++)
        labels.items[i] = (struct text_label){"", pyroscope_label_name(labels.items[i].key)};
    text_labels_sort(&labels);
    VECTOR_FOR_EACH(label, &labels)
        proto_add_string(out, RESPONSE_ITEM, str_from(label->value));
    return NULL;
}

static struct error *label_names(const struct querier_request *request, struct buffer *out) {
    return list_labels(request, true, out);
}

static struct error *label_values(const struct querier_request *request, struct buffer *out) {
    return list_labels(request, false, out);
}

static bool is_asked_for(const struct querier_request *request, const char *name) {
    VECTOR_FOR_EACH(asked, &request->label_names)
        if (strcmp(*asked, name) == 0)
            return true;
    return !request->label_names.count;
}

static void add_series_labels(const struct querier_request *request, const struct profile *profile, labels_id labels,
                              const struct profile_type *type, struct interner *sets) {
    AUTO_BUFFER struct buffer id = {0};
    AUTO_BUFFER struct buffer set = {0};
    profile_type_id(type, &id);
    if (is_asked_for(request, "__name__"))
        add_label_pair(&set, LABELS_PAIR, "__name__", str_from(type->parts[0]));
    if (is_asked_for(request, "__profile_type__"))
        add_label_pair(&set, LABELS_PAIR, "__profile_type__", buffer_str(&id));
    add_label_pairs(&set, LABELS_PAIR, profile, labels);
    interner_add(sets, buffer_str(&set), NULL);
}

static struct error *list_series(const struct querier_request *request, struct buffer *out) {
    struct store_query query = {.labels = request->label_names.count ? KEEP_LISTED_LABELS : KEEP_ALL_LABELS,
                                .listed_labels = request->label_names};
    AUTO_PROFILE struct profile *profile = NULL;
    TRY(querier_select(request, query, &profile, NULL));
    CLEANUP(interner_free) struct interner sets = {0};
    struct profile_type type;
    VECTOR_FOR_EACH(sample, &profile->samples)
        FOR_EACH_MEASURE(measure, sample->kind)
    if (profile_type_of(profile, measure, &type))
        add_series_labels(request, profile, sample->labels, &type, &sets);
    VECTOR_FOR_EACH(set, &sets.entries)
        proto_add_bytes(out, SERIES_RESPONSE_LABELS, *set);
    return NULL;
}

static struct error *select_series(const struct querier_request *request, struct buffer *out) {
    if (!request->step)
        return error_usage("SelectSeries needs a step");
    // Grafana asks for a point a pixel, however long the range; a longer step is better than a refusal.
    int64_t step = MAX(request->step, (request->until - request->since) / (STORE_MOST_SLOTS - 1) + 1);
    AUTO_PROFILE struct profile *profile = NULL;
    struct measure measure;
    TRY(querier_select(request, (struct store_query){.step = step, .listed_labels = request->label_names}, &profile,
                       &measure));
    CLEANUP(series_list_free) series_list list = {0};
    series_collect(profile, measure, &list);
    for (size_t i = 0; i < list.count && (request->limit <= 0 || i < (size_t)request->limit); i++) {
        size_t series = proto_begin(out, RESPONSE_ITEM);
        add_label_pairs(out, SERIES_LABEL, profile, list.items[i].labels);
        VECTOR_FOR_EACH(point, &list.items[i].points) {
            size_t start = proto_begin(out, SERIES_POINT);
            proto_add_double(out, POINT_VALUE, (double)point->value);
            proto_add_varint(out, POINT_TIME, (uint64_t)(point->time / MILLISECOND));
            proto_end(out, start);
        }
        proto_end(out, series);
    }
    return NULL;
}

static struct error *merge_profile(const struct querier_request *request, struct buffer *out) {
    AUTO_PROFILE struct profile *profile = NULL;
    struct pprof_encoding encoding = {.only_that_kind = true};
    TRY(querier_select(request, (struct store_query){.with_stacks = true}, &profile, &encoding.measure));
    pprof_encode(profile, &encoding, out);
    return NULL;
}

static struct error *merge_stacktraces(const struct querier_request *request, struct buffer *out) {
    if (request->format == PROFILE_FORMAT_PPROF) {
        size_t wrapper = proto_begin(out, STACKTRACES_RESPONSE_PPROF);
        size_t start = proto_begin(out, PPROF_PROFILE);
        TRY(merge_profile(request, out));
        proto_end(out, start);
        proto_end(out, wrapper);
        return NULL;
    }
    if (request->format > PROFILE_FORMAT_FLAME_GRAPH)
        return error_usage("wick answers SelectMergeStacktraces as a flame graph or as pprof only");
    AUTO_PROFILE struct profile *profile = NULL;
    struct measure measure;
    TRY(querier_select(request, (struct store_query){.with_stacks = true}, &profile, &measure));
    size_t start = proto_begin(out, RESPONSE_ITEM);
    flame_levels_write(profile, measure, request->limit ? (size_t)request->limit : DEFAULT_MOST_NODES, out);
    proto_end(out, start);
    return NULL;
}

static struct error *profile_stats(const struct querier_request *request, struct buffer *out) {
    AUTO_PROFILE struct profile *profile = NULL;
    TRY(querier_select(request, (struct store_query){0}, &profile, NULL));
    if (profile->samples.count) {
        proto_add_varint(out, STATS_HAS_DATA, true);
        proto_add_varint(out, STATS_OLDEST, (uint64_t)(profile->start / MILLISECOND));
        proto_add_varint(out, STATS_NEWEST, (uint64_t)(profile->end / MILLISECOND));
    }
    return NULL;
}

static const struct call {
    const char *name;
    struct error *(*answer)(const struct querier_request *request, struct buffer *out);
    struct querier_fields fields;
} calls[] = {
    {"ProfileTypes", profile_types, {.start = 1}},
    {"LabelNames", label_names, {.selectors = 1, .start = 2}},
    {"LabelValues", label_values, {.name = 1, .selectors = 2, .start = 3}},
    {"Series", list_series, {.selectors = 1, .label_names = 2, .start = 3}},
    {"SelectSeries",
     select_series,
     {.type = 1, .selectors = 2, .start = 3, .label_names = 5, .step = 6, .limit = 9, .unsupported = 1 << 7 | 1 << 8}},
    {"SelectMergeStacktraces",
     merge_stacktraces,
     {.type = 1,
      .selectors = 2,
      .start = 3,
      .limit = 5,
      .format = 6,
      .unsupported = 1 << 7 | 1 << 8 | 1 << 10 | 1 << 11}},
    {"SelectMergeProfile",
     merge_profile,
     {.type = 1, .selectors = 2, .start = 3, .unsupported = 1 << 6 | 1 << 7 | 1 << 8}},
    {"GetProfileStats", profile_stats, {0}},
};

struct error *answer_querier(struct store *store, struct exchange *exchange) {
    const char *name = exchange->path + strlen(PYROSCOPE_QUERIER_PATH);
    const struct call *call = calls;
    while (call < calls + ARRAY_SIZE(calls) && strcmp(call->name, name) != 0)
        call++;
    if (call == calls + ARRAY_SIZE(calls)) {
        exchange_fail(exchange, HTTP_NOT_FOUND, error_new("wick does not answer %s", name));
        return NULL;
    }
    AUTO_BUFFER struct buffer message = {0};
    struct intake unpacker = {.rules = &(struct intake_rules){.max_unpacked = LARGEST_REQUEST}};
    struct error *error = intake_unpack(&unpacker, buffer_str(&exchange->body), &message);
    if (error) {
        error->kind = ERROR_USAGE;
        return error;
    }
    CLEANUP(querier_request_free) struct querier_request request = {store, &exchange->arena};
    TRY(querier_request_read(&request, &call->fields, buffer_str(&message)));
    return call->answer(&request, exchange_reply(exchange, CONNECT_CONTENT_TYPE));
}
