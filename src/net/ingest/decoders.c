// The protocols whose bodies say everything. pyroscope_ingest.c has the one that says most in its URL.
#include "net/ingest/decoders.h"

#include "base/hash.h"
#include "codec/protobuf.h"
#include "format/otlp.h"
#include "format/pprof.h"
#include "format/wick.h"
#include "net/pyroscope_schema.h"

static struct error *decode_chunk(struct intake *intake, struct cursor *chunks) {
    struct chunk_header header;
    TRY(chunk_header_parse((struct str){(const char *)chunks->at, cursor_left(chunks)}, &header));
    TRY(intake_spend(intake, header.unpacked_bytes));
    cursor_bytes(chunks, WICK_HEADER_BYTES);
    struct str body = cursor_bytes(chunks, header.packed_bytes);
    if (chunks->failed)
        return error_new("it ends early");
    AUTO_PROFILE struct profile *profile = profile_new(KEEP_TIMES | KEEP_LABELS);
    TRY(chunk_decode(&header, body, profile));
    TRY(profile_validate(profile));
    profile->has_wall_clock = header.has_wall_clock;
    return intake_add(intake, hash_bytes(&header.id, sizeof(header.id)), TAKE(profile), &(struct upload_hints){0});
}

struct error *decode_chunks(struct intake *intake, const struct exchange *exchange) {
    if (!str_starts_with(buffer_str(&exchange->body), WICK_MAGIC))
        return error_new("the body is not a .wick file; other formats go to /ingest");
    struct cursor chunks = cursor_over(exchange->body.data, exchange->body.length);
    for (size_t number = 1; cursor_left(&chunks); number++)
        TRY(error_wrap(decode_chunk(intake, &chunks), "chunk %zu", number));
    return NULL;
}

struct error *decode_otlp(struct intake *intake, const struct exchange *exchange) {
    AUTO_BUFFER struct buffer request = {0};
    TRY(intake_unpack(intake, buffer_str(&exchange->body), &request));
    AUTO_PROFILE struct profile *profile = profile_new(KEEP_TIMES | KEEP_LABELS);
    TRY(otlp_decode(buffer_str(&request), profile));
    return intake_add(intake, hash_bytes(request.data, request.length), TAKE(profile), &(struct upload_hints){0});
}

static struct error *check_push(const struct cursor *fields) {
    return fields->failed ? error_new("the body is not a well-formed PushRequest") : NULL;
}

static struct error *read_label(struct str message, struct upload_hints *hints) {
    struct named_label label = {STR(""), STR("")};
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == LABEL_PAIR_NAME)
            label.key = field.bytes;
        else if (field.number == LABEL_PAIR_VALUE)
            label.value = field.bytes;
    }
    hints->is_block |= str_is(label.key, "__name__") && str_is(label.value, "block");
    vector_push(&hints->labels, label);
    return check_push(&fields);
}

static struct error *read_pushed_profile(struct intake *intake, struct str message, const struct upload_hints *hints) {
    AUTO_BUFFER struct buffer pprof = {0};
    struct cursor fields = proto_open(message);
    uint64_t stated_id = 0;
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == RAW_SAMPLE_PROFILE)
            TRY(intake_unpack(intake, field.bytes, &pprof));
        else if (field.number == RAW_SAMPLE_ID)
            stated_id = hash_bytes(field.bytes.data, field.bytes.length);
    }
    TRY(check_push(&fields));
    struct profile *profile = NULL;
    TRY(intake_read(&format_pprof, buffer_str(&pprof), &profile));
    return intake_add(intake, hash_bytes_seeded(pprof.data, pprof.length, stated_id), profile, hints);
}

static struct error *read_series(struct intake *intake, struct str message, struct upload_hints *hints) {
    struct cursor fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);)
        if (field.number == RAW_SERIES_LABEL)
            TRY(read_label(field.bytes, hints));
    TRY(check_push(&fields));
    fields = proto_open(message);
    for (struct proto_field field; proto_next(&fields, &field);)
        if (field.number == RAW_SERIES_SAMPLE)
            TRY(read_pushed_profile(intake, field.bytes, hints));
    return NULL;
}

struct error *decode_pyroscope_push(struct intake *intake, const struct exchange *exchange) {
    AUTO_BUFFER struct buffer request = {0};
    TRY(intake_unpack(intake, buffer_str(&exchange->body), &request));
    struct cursor fields = proto_open(buffer_str(&request));
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number != PUSH_REQUEST_SERIES || field.wire != PROTO_BYTES) {
            cursor_fail(&fields);
            break;
        }
        struct upload_hints hints = {0};
        struct error *error = read_series(intake, field.bytes, &hints);
        vector_free(&hints.labels);
        TRY(error);
    }
    return check_push(&fields);
}
