// POST /ingest?name=service.type{key=value}&from=&until=&format=&sampleRate=&units=
#include "base/hash.h"
#include "format/pprof.h"
#include "net/api_time.h"
#include "net/http/multipart.h"
#include "net/ingest/cumulative.h"
#include "net/ingest/decoders.h"

struct meaning {
    const char *word, *kind, *unit;
};

// Older clients end the service's name with what they measured.
static const struct meaning name_endings[] = {
    {".cpu", "cpu"},
    {".itimer", "cpu"},
    {".wall", "wall"},
    {".alloc_space", "alloc", UNIT_BYTES},
    {".alloc_objects", "alloc_objects", UNIT_SAMPLES},
    {".alloc_in_new_tlab_bytes", "alloc", UNIT_BYTES},
    {".alloc_outside_tlab_bytes", "alloc", UNIT_BYTES},
    {".inuse_space", "heap", UNIT_BYTES},
    {".inuse_objects", "inuse_objects", UNIT_SAMPLES},
    {".goroutines", "goroutine", UNIT_SAMPLES},
    {".mutex_duration", "lock", UNIT_NANOSECONDS},
    {".mutex_count", "mutex_count", UNIT_SAMPLES},
    {".lock_duration", "lock", UNIT_NANOSECONDS},
    {".lock_count", "lock_count", UNIT_SAMPLES},
    {".block_duration", "block", UNIT_NANOSECONDS},
    {".block_count", "block_count", UNIT_SAMPLES},
};

static const struct meaning units[] = {
    {"bytes", "alloc", UNIT_BYTES},
    {"objects", "alloc_objects", UNIT_SAMPLES},
    {"goroutines", "goroutine", UNIT_SAMPLES},
    {"lock_nanoseconds", "lock", UNIT_NANOSECONDS},
    {"lock_samples", "lock_count", UNIT_SAMPLES},
};

struct error *parse_service_name(struct str name, struct upload_hints *hints) {
    bool has_labels = str_contains(name, "{");
    struct str labels = str_trim(name);
    struct str service = str_trim(str_take_until(&labels, '{'));
    for (size_t i = 0; i < ARRAY_SIZE(name_endings) && !hints->kind; i++) {
        if (str_take_suffix(&service, name_endings[i].word)) {
            hints->kind = name_endings[i].kind;
            hints->unit = name_endings[i].unit;
        }
    }
    if (!service.length || (has_labels && !str_take_suffix(&labels, "}")))
        return error_usage("the name '%.*s' is not like shop or shop{version=1.4,region=eu}", STR_ARG(name));
    vector_push(&hints->labels, (struct named_label){STR("service"), service});
    while (str_trim(labels).length) {
        struct str value = str_take_until(&labels, ',');
        bool has_value = str_contains(value, "=");
        struct str key = str_trim(str_take_until(&value, '='));
        if (!has_value || !key.length)
            return error_usage("a label in the name '%.*s' is not KEY=VALUE", STR_ARG(name));
        vector_push(&hints->labels, (struct named_label){key, str_trim(value)});
    }
    return NULL;
}

static struct error *read_hints(const struct exchange *exchange, int64_t now, struct upload_hints *hints) {
    TRY(parse_service_name(str_from(exchange_parameter(exchange, "name")), hints));
    TRY(parse_api_time("from", exchange_parameter(exchange, "from"), now, &hints->start));
    TRY(parse_api_time("until", exchange_parameter(exchange, "until"), now, &hints->end));
    const char *rate = exchange_parameter(exchange, "sampleRate");
    long double frequency = 0;
    if (*rate && (!str_to_real(str_from(rate), &frequency) || frequency < 0 || frequency > SECOND))
        return error_usage("sampleRate: '%s' is not a number of samples a second", rate);
    hints->frequency = (double)frequency;
    for (size_t i = 0; i < ARRAY_SIZE(units) && !hints->kind; i++) {
        if (strcmp(units[i].word, exchange_parameter(exchange, "units")) == 0) {
            hints->kind = units[i].kind;
            hints->unit = units[i].unit;
        }
    }
    return NULL;
}

struct parts {
    struct buffer body; // of a form
    struct buffer profile, earlier;
};

static void parts_free(struct parts *parts) {
    buffer_free(&parts->body);
    buffer_free(&parts->profile);
    buffer_free(&parts->earlier);
}

static struct error *unpack_form(struct intake *intake, const struct exchange *exchange, struct parts *parts,
                                 struct upload_hints *hints) {
    const char *type = exchange_header(exchange, "Content-Type");
    struct str body = buffer_str(&exchange->body);
    if (*exchange_header(exchange, "Content-Encoding")) {
        TRY(intake_unpack(intake, body, &parts->body));
        body = buffer_str(&parts->body);
    }
    struct str field;
    TRY(multipart_find(type, body, "profile", &field));
    if (!field.data)
        TRY(multipart_find(type, body, "jfr", &field));
    if (!field.data)
        return error_new("the form has no field called profile or jfr");
    TRY(intake_unpack(intake, field, &parts->profile));
    TRY(multipart_find(type, body, "sample_type_config", &field));
    hints->is_block = field.data && str_contains(field, "\"block_");
    TRY(multipart_find(type, body, "prev_profile", &field));
    return field.data ? intake_unpack(intake, field, &parts->earlier) : NULL;
}

// The `lines` format has a line for each sample, and no counts.
static void count_each_line_once(struct buffer *text) {
    struct buffer counted = {0};
    for (struct str rest = buffer_str(text); rest.length;) {
        struct str line = str_trim(str_take_until(&rest, '\n'));
        if (line.length)
            buffer_printf(&counted, "%.*s 1\n", STR_ARG(line));
    }
    buffer_free(text);
    *text = counted;
}

// Only these are offered to the network: wick's other readers may run a program or open a file.
static struct error *choose_format(const char *name, struct buffer *profile, const struct format **format) {
    static const char *const accepted[] = {"jfr", "pprof", "speedscope", "folded"};
    if (strcmp(name, "lines") == 0)
        count_each_line_once(profile);
    if (strcmp(name, "lines") == 0 || strcmp(name, "collapsed") == 0 || strcmp(name, "groups") == 0)
        name = "folded";
    struct str head = str_head(buffer_str(profile), DETECT_BYTES);
    for (size_t i = 0; i < ARRAY_SIZE(accepted); i++) {
        *format = format_named(accepted[i]);
        bool is_last = i + 1 == ARRAY_SIZE(accepted);
        if (*name ? strcmp(name, accepted[i]) == 0 : is_last || (*format)->detect(head) >= DETECT_LIKELY)
            return NULL;
    }
    return error_new("format: '%s' is not one of folded, lines, pprof, jfr and speedscope", name);
}

static struct error *ingest(struct intake *intake, const struct exchange *exchange, struct upload_hints *hints) {
    TRY(read_hints(exchange, intake->now, hints));
    CLEANUP(parts_free) struct parts parts = {0};
    if (is_multipart(exchange_header(exchange, "Content-Type")))
        TRY(unpack_form(intake, exchange, &parts, hints));
    else
        TRY(intake_unpack(intake, buffer_str(&exchange->body), &parts.profile));
    if (!parts.profile.length)
        return error_new("the profile is empty");
    const struct format *format = NULL;
    TRY(choose_format(exchange_parameter(exchange, "format"), &parts.profile, &format));
    AUTO_PROFILE struct profile *profile = NULL;
    TRY(intake_read(format, buffer_str(&parts.profile), &profile));
    if (parts.earlier.length) {
        AUTO_PROFILE struct profile *earlier = NULL;
        TRY(error_wrap(intake_read(&format_pprof, buffer_str(&parts.earlier), &earlier), "prev_profile"));
        subtract_cumulative(profile, earlier);
    }
    return intake_add(intake, hash_bytes(parts.profile.data, parts.profile.length), TAKE(profile), hints);
}

struct error *decode_pyroscope_ingest(struct intake *intake, const struct exchange *exchange) {
    struct upload_hints hints = {0};
    struct error *error = ingest(intake, exchange, &hints);
    vector_free(&hints.labels);
    return error;
}
