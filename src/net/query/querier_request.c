#include "net/query/querier_request.h"

#include "codec/protobuf.h"
#include "format/pprof_terms.h"
#include "model/copy.h"
#include "net/query/selector.h"

enum {
    MOST_SELECTORS = 32,
    MOST_LABEL_NAMES = 64
};

const char *pyroscope_label_name(const char *key) {
    return strcmp(key, "service") == 0 ? "service_name" : key;
}

static const char *wick_label_name(const char *name) {
    return strcmp(name, "service_name") == 0 ? "service" : name;
}

bool profile_type_of(const struct profile *profile, struct measure measure, struct profile_type *type) {
    struct measure weight = {measure.kind, VALUE_WEIGHT};
    struct pprof_terms terms = pprof_terms_of(measure_name(profile, weight), measure_unit(profile, weight));
    bool counts = measure.value == VALUE_SAMPLES;
    *type = (struct profile_type){{terms.family, counts ? terms.counter : terms.measure,
                                   counts ? PPROF_UNIT_COUNT : terms.unit, terms.period_type, terms.period_unit}};
    return !counts || terms.counter;
}

// Grafana splits an id at its colons, so a name such as sched:sched_switch loses its own.
void profile_type_id(const struct profile_type *type, struct buffer *out) {
    for (size_t i = 0; i < PROFILE_TYPE_PARTS; i++) {
        buffer_add(out, i ? ":" : "");
        for (const char *at = type->parts[i]; *at; at++)
            buffer_add_char(out, *at == ':' ? '_' : *at);
    }
}

static int64_t time_of(uint64_t milliseconds) {
    return MIN(MAX((int64_t)milliseconds, 0), INT64_MAX / 2 / MILLISECOND) * MILLISECOND;
}

static void read_field(struct querier_request *request, const struct querier_fields *fields,
                       const struct proto_field *field) {
    const char *text = arena_copy(request->arena, field->bytes).data;
    if (field->number == fields->start)
        request->since = time_of(field->value);
    else if (fields->start && field->number == fields->start + 1 && field->value)
        request->until = time_of(field->value) + MILLISECOND; // Pyroscope's range includes its end
    else if (field->number == fields->selectors)
        vector_push(&request->selectors, text);
    else if (field->number == fields->label_names)
        vector_push(&request->label_names, wick_label_name(text));
    else if (field->number == fields->type)
        request->type = text;
    else if (field->number == fields->name)
        request->name = wick_label_name(text);
    else if (field->number == fields->step && proto_double(field) > 0)
        request->step = (int64_t)(MIN(proto_double(field), INT32_MAX) * SECOND);
    else if (field->number == fields->limit)
        request->limit = (int64_t)field->value;
    else if (field->number == fields->format)
        request->format = field->value;
}

struct error *querier_request_read(struct querier_request *request, const struct querier_fields *fields,
                                   struct str message) {
    request->until = INT64_MAX;
    request->type = fields->type ? "" : NULL;
    request->name = "";
    struct cursor cursor = proto_open(message);
    for (struct proto_field field; proto_next(&cursor, &field);) {
        if (field.number < 32 && fields->unsupported >> field.number & 1 && (field.value || field.bytes.length))
            return error_usage("wick cannot select by span, trace, profile id or call site, nor average (field %u)",
                               field.number);
        read_field(request, fields, &field);
        if (request->selectors.count > MOST_SELECTORS || request->label_names.count > MOST_LABEL_NAMES)
            return error_usage("the request has too many selectors or label names");
    }
    if (!request->selectors.count)
        vector_push(&request->selectors, "");
    return cursor.failed ? error_usage("the request is not well-formed protobuf") : NULL;
}

void querier_request_free(struct querier_request *request) {
    vector_free(&request->selectors);
    vector_free(&request->label_names);
}

// The kind that a profile type is probably of, so that the store can skip the rest; NULL if it cannot be told.
static const char *likely_kind(const char *type) {
    static const char *const kinds[] = {"cpu", "wall", "offcpu", "io", "alloc", "heap", "lock", "block"};
    struct str rest = str_from(type);
    struct str family = str_take_until(&rest, ':');
    struct str name = str_take_until(&rest, ':');
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        bool is_memory = strcmp(kinds[i], "alloc") == 0 || strcmp(kinds[i], "heap") == 0;
        struct pprof_terms terms = pprof_terms_of(kinds[i], is_memory ? UNIT_BYTES : UNIT_NANOSECONDS);
        if (str_is(family, terms.family) && (str_is(name, terms.measure) || str_is(name, terms.counter)))
            return kinds[i];
    }
    return NULL;
}

static struct measure find_measure(const struct profile *profile, const char *id) {
    for (kind_id kind = 0; kind < profile->kinds.count; kind++) {
        for (struct measure measure = {kind, VALUE_WEIGHT}; measure.value <= VALUE_SAMPLES; measure.value++) {
            struct profile_type type;
            AUTO_BUFFER struct buffer own = {0};
            if (profile_type_of(profile, measure, &type))
                profile_type_id(&type, &own);
            if (own.length && str_is(buffer_str(&own), id))
                return measure;
        }
    }
    return (struct measure){NO_KIND, VALUE_WEIGHT};
}

// Labels that start with __ describe the profile type, and are not stored.
static void adopt_matchers(struct store_query *query) {
    size_t kept = 0;
    VECTOR_FOR_EACH(matcher, &query->matchers) {
        if (strcmp(matcher->key, "__profile_type__") == 0 && !matcher->is_regex && !matcher->is_negated && !query->kind)
            query->kind = likely_kind(matcher->value);
        matcher->key = wick_label_name(matcher->key);
        if (!str_starts_with(str_from(matcher->key), "__"))
            query->matchers.items[kept++] = *matcher;
    }
    query->matchers.count = kept;
}

static struct error *select_one(const struct querier_request *request, struct store_query query, const char *selector,
                                struct profile **profile) {
    struct error *error = selector_parse(str_from(selector), request->arena, &query);
    adopt_matchers(&query);
    if (!error)
        error = store_select(request->store, &query, profile);
    vector_free(&query.matchers);
    return error;
}

struct error *querier_select(const struct querier_request *request, struct store_query query, struct profile **profile,
                             struct measure *measure) {
    if (request->type && !strchr(request->type, ':'))
        return error_usage("'%s' is not a profile type, such as process_cpu:cpu:nanoseconds:cpu:nanoseconds",
                           request->type);
    query.since = request->since;
    query.until = request->until;
    query.kind = request->type ? likely_kind(request->type) : NULL;
    // A call that adds up values has one selector; the others only list what there is.
    size_t count = request->type ? 1 : request->selectors.count;
    TRY(select_one(request, query, request->selectors.items[0], profile));
    for (size_t i = 1; i < count; i++) {
        AUTO_PROFILE struct profile *more = NULL;
        TRY(select_one(request, query, request->selectors.items[i], &more));
        profile_merge(*profile, more);
    }
    if (measure)
        *measure = find_measure(*profile, request->type);
    return NULL;
}
