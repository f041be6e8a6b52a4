#include <ctype.h>
#include <inttypes.h>

#include "base/hash.h"
#include "codec/compress.h"
#include "codec/protobuf.h"
#include "format/pprof.h"
#include "format/pprof_terms.h"
#include "model/copy.h"
#include "net/push/push_target.h"
#include "net/pyroscope_schema.h"

// Pyroscope makes a series of each distinct set of labels and limits their number, so ids of processes and threads
// stay behind. It also refuses a name that Prometheus would.
static labels_id carry_labels(struct copier *copier, labels_id set) {
    size_t count = 0;
    const struct label *labels = profile_labels(copier->from, set, &count);
    labels_id carried = 0;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *key = xstrdup(profile_text(copier->from, labels[i].key));
        for (char *at = key; *at; at++)
            if (!isalnum((unsigned char)*at))
                *at = '_';
        if (strcmp(key, "service") != 0 && strcmp(key, "pid") != 0 && strcmp(key, "tid") != 0)
            carried = profile_with_label(copier->to, carried, key, profile_string(copier->from, labels[i].value));
    }
    return carried;
}

static void copy_samples(const struct profile *profile, const u32_vector *positions, struct profile *part) {
    CLEANUP(copier_free) struct copier copier = {.from = profile, .to = part};
    CLEANUP(map_free) struct map label_sets = {0};
    VECTOR_FOR_EACH(position, positions) {
        struct sample sample = profile->samples.items[*position];
        bool added = false;
        uint64_t *labels = map_insert(&label_sets, sample.labels, &added);
        if (added)
            *labels = carry_labels(&copier, sample.labels);
        sample.labels = (labels_id)*labels;
        sample.kind = copy_kind(&copier, sample.kind);
        sample.stack = copy_stack(&copier, sample.stack);
        profile_add_sample(part, sample);
    }
    profile_cover_time(part, profile->start);
    profile_cover_time(part, profile->end);
    part->has_wall_clock = profile->has_wall_clock;
}

static void add_label(struct buffer *out, const char *name, const char *value) {
    size_t start = proto_begin(out, RAW_SERIES_LABEL);
    proto_add_bytes(out, LABEL_PAIR_NAME, str_from(name));
    proto_add_bytes(out, LABEL_PAIR_VALUE, str_from(value));
    proto_end(out, start);
}

static void add_uuid(struct buffer *out, uint64_t seed) {
    struct hash128 bits = hash128_bytes(&seed, sizeof(seed));
    AUTO_FREE char *digits = xasprintf("%016" PRIx64 "%016" PRIx64, bits.high, bits.low);
    AUTO_FREE char *uuid =
        xasprintf("%.8s-%.4s-%.4s-%.4s-%s", digits, digits + 8, digits + 12, digits + 16, digits + 20);
    proto_add_bytes(out, RAW_SAMPLE_ID, str_from(uuid));
}

// The samples are of one service and one kind.
static void add_series(const struct profile *profile, const u32_vector *positions, uint64_t seed, struct buffer *out) {
    AUTO_PROFILE struct profile *part = profile_new(KEEP_LABELS);
    copy_samples(profile, positions, part);
    struct pprof_encoding encoding = {{part->default_kind, VALUE_WEIGHT}, .only_that_kind = true, .has_labels = true};
    AUTO_BUFFER struct buffer pprof = {0};
    pprof_encode(part, &encoding, &pprof);
    const char *service = profile_label_text(profile, profile->samples.items[positions->items[0]].labels, "service");

    size_t series = proto_begin(out, PUSH_REQUEST_SERIES);
    add_label(out, "__delta__", "false"); // the values are not cumulative, so the server must not subtract
    add_label(out, "__name__",
              pprof_terms_of(measure_name(part, encoding.measure), measure_unit(part, encoding.measure)).family);
    add_label(out, "service_name", *service ? service : "unknown");
    size_t sample = proto_begin(out, RAW_SERIES_SAMPLE);
    size_t bytes = proto_begin(out, RAW_SAMPLE_PROFILE);
    gzip_compress(buffer_str(&pprof), 1, out);
    proto_end(out, bytes);
    add_uuid(out, seed);
    proto_end(out, sample);
    proto_end(out, series);
}

void pyroscope_encode_push(const struct profile *profile, uint64_t seed, struct buffer *body) {
    string_id service_key = 0;
    profile_find_text(profile, "service", &service_key);
    CLEANUP(interner_free) struct interner keys = {0};
    AUTO_VECTOR VECTOR(u32_vector) groups = {0};
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        const uint32_t key[] = {sample->kind, profile_label_value(profile, sample->labels, service_key)};
        uint32_t group = interner_add(&keys, BYTES_OF(key), NULL);
        vector_resize(&groups, keys.entries.count);
        vector_push(&groups.items[group], i);
    }
    for (size_t i = 0; i < groups.count; i++) {
        add_series(profile, &groups.items[i], hash_combine(seed, i), body);
        vector_free(&groups.items[i]);
    }
}
