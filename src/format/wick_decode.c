#include <ctype.h>

#include "base/cursor.h"
#include "base/limits.h"
#include "codec/compress.h"
#include "format/wick.h"
#include "format/wick_layout.h"

// Each vector turns a chunk's own ids into the profile's.
struct decoder {
    struct profile *profile;
    u32_vector strings, frames, stacks, labels, kinds;
    VECTOR(struct label) pairs;
    VECTOR(struct field) fields;
    bool is_malformed;
};

struct error *chunk_header_parse(struct str bytes, struct chunk_header *header) {
    if (bytes.length < WICK_HEADER_BYTES || !str_starts_with(bytes, WICK_MAGIC))
        return error_new("no .wick chunk header");
    struct cursor cursor = cursor_over(bytes.data, WICK_HEADER_BYTES);
    cursor_bytes(&cursor, strlen(WICK_MAGIC));
    unsigned version = cursor_u16(&cursor);
    header->has_wall_clock = cursor_u16(&cursor) & CHUNK_HAS_WALL_CLOCK;
    header->packed_bytes = cursor_u32(&cursor);
    memcpy(header->id.bytes, cursor_bytes(&cursor, sizeof(header->id)).data, sizeof(header->id));
    header->start = (int64_t)cursor_u64(&cursor);
    header->end = (int64_t)cursor_u64(&cursor);
    header->unpacked_bytes = cursor_u32(&cursor);
    cursor_u32(&cursor);
    header->body_checksum = cursor_u32(&cursor);
    if (cursor_u32(&cursor) != chunk_checksum(str_head(bytes, CHUNK_CHECKED_HEADER_BYTES)))
        return error_new("a damaged chunk header");
    if (version > WICK_FORMAT_VERSION)
        return error_limit("a chunk has format version %u, and this wick reads up to %d; install a newer wick", version,
                           WICK_FORMAT_VERSION);
    if (MAX(header->packed_bytes, header->unpacked_bytes) > LIMIT_CHUNK_BYTES)
        return error_limit("a chunk is past the limit of %d MiB", LIMIT_CHUNK_BYTES >> 20);
    return NULL;
}

static uint32_t translate(struct decoder *decoder, const u32_vector *ids, uint64_t id) {
    decoder->is_malformed |= id >= ids->count;
    return id < ids->count ? ids->items[id] : 0;
}

static string_id take_string(struct decoder *decoder, struct cursor *cursor) {
    return translate(decoder, &decoder->strings, cursor_varint(cursor));
}

// A count of things that take at least a byte each.
static size_t take_count(struct cursor *cursor) {
    uint64_t count = cursor_varint(cursor);
    if (count > cursor_left(cursor))
        cursor_fail(cursor);
    return cursor->failed ? 0 : count;
}

static size_t open_table(struct cursor *section, struct cursor *columns, size_t column_count) {
    size_t rows = take_count(section);
    for (size_t i = 0; i < column_count; i++)
        columns[i] = cursor_slice(section, cursor_varint(section));
    return rows;
}

static bool row_is_whole(struct decoder *decoder, const struct cursor *columns, size_t column_count) {
    for (size_t i = 0; i < column_count; i++)
        decoder->is_malformed |= columns[i].failed;
    return !decoder->is_malformed;
}

static void decode_strings(struct decoder *decoder, struct cursor *section) {
    struct cursor columns[2];
    for (size_t rows = open_table(section, columns, 2); rows && row_is_whole(decoder, columns, 2); rows--)
        vector_push(&decoder->strings,
                    profile_add_string(decoder->profile, cursor_bytes(&columns[1], cursor_varint(&columns[0]))));
    row_is_whole(decoder, columns, 2);
}

// A value from a later release reads as the plainest one.
static uint8_t take_known(struct cursor *cursor, unsigned limit) {
    uint8_t value = cursor_u8(cursor);
    return value < limit ? value : 0;
}

static void decode_frames(struct decoder *decoder, struct cursor *section) {
    struct cursor columns[FRAME_COLUMNS];
    uint64_t name = 0;
    for (size_t rows = open_table(section, columns, FRAME_COLUMNS); rows; rows--) {
        name += (uint64_t)cursor_zigzag(&columns[FRAME_NAME]);
        struct frame frame = {
            .name = translate(decoder, &decoder->strings, name),
            .file = take_string(decoder, &columns[FRAME_FILE]),
            .module = take_string(decoder, &columns[FRAME_MODULE]),
            .line = (uint32_t)cursor_varint(&columns[FRAME_LINE]),
        };
        frame.kind = take_known(&columns[FRAME_TRAITS], FRAME_KIND_COUNT);
        frame.role = take_known(&columns[FRAME_TRAITS], ROLE_COUNT);
        frame.tier = take_known(&columns[FRAME_TRAITS], TIER_COUNT);
        frame.flags = cursor_u8(&columns[FRAME_TRAITS]);
        frame.mark = cursor_u8(&columns[FRAME_TRAITS]);
        frame.mark = isalnum((int)frame.mark) ? frame.mark : 0;
        if (!row_is_whole(decoder, columns, FRAME_COLUMNS))
            return;
        vector_push(&decoder->frames, profile_add_frame(decoder->profile, frame));
    }
}

static void decode_stacks(struct decoder *decoder, struct cursor *section) {
    struct cursor columns[STACK_COLUMNS];
    uint64_t newest_frame = 0;
    for (size_t rows = open_table(section, columns, STACK_COLUMNS); rows; rows--) {
        stack_id parent =
            translate(decoder, &decoder->stacks, decoder->stacks.count - cursor_varint(&columns[STACK_PARENT]));
        uint64_t code = cursor_varint(&columns[STACK_FRAME]);
        frame_id frame = translate(decoder, &decoder->frames, code ? code - 1 : ++newest_frame);
        if (!row_is_whole(decoder, columns, STACK_COLUMNS))
            return;
        vector_push(&decoder->stacks, profile_push(decoder->profile, parent, frame));
    }
}

static void take_pairs(struct decoder *decoder, struct cursor *cursor) {
    vector_resize(&decoder->pairs, take_count(cursor));
    VECTOR_FOR_EACH(pair, &decoder->pairs) {
        pair->key = take_string(decoder, cursor);
        pair->value = take_string(decoder, cursor);
    }
}

static void decode_labels(struct decoder *decoder, struct cursor *section) {
    for (size_t count = take_count(section); count && !section->failed; count--) {
        take_pairs(decoder, section);
        vector_push(&decoder->labels, profile_add_labels(decoder->profile, decoder->pairs.items, decoder->pairs.count));
    }
}

static void decode_description(struct decoder *decoder, struct cursor *section) {
    struct profile *profile = decoder->profile;
    bool had_default = profile->default_kind != NO_KIND;
    size_t kind_count = take_count(section);
    decoder->is_malformed |= kind_count > LIMIT_KINDS;
    while (kind_count-- && !decoder->is_malformed) {
        struct str name = profile_string(profile, take_string(decoder, section));
        kind_id kind = profile_add_kind(profile, name, profile_string(profile, take_string(decoder, section)));
        profile->kinds.items[kind].is_estimated |= cursor_varint(section) & 1;
        vector_push(&decoder->kinds, kind);
    }
    uint64_t default_kind = cursor_varint(section);
    if (!had_default && decoder->kinds.count)
        profile->default_kind = translate(decoder, &decoder->kinds, default_kind);
    profile->lost += cursor_varint(section);
    take_pairs(decoder, section);
    VECTOR_FOR_EACH(pair, &decoder->pairs)
        profile_set_metadata(profile, profile_text(profile, pair->key), profile_text(profile, pair->value));
    for (size_t count = take_count(section); count; count--)
        profile_add_note(profile, profile_text(profile, take_string(decoder, section)));
}

struct time_column {
    uint64_t previous, step;
};

static struct time_column open_times(struct cursor *column) {
    uint64_t first = (uint64_t)cursor_zigzag(column);
    return (struct time_column){first, cursor_varint(column)};
}

static int64_t take_time(struct time_column *times, struct cursor *column) {
    int64_t code = cursor_zigzag(column);
    if (!code)
        return NO_TIME;
    times->previous += (uint64_t)(code - (code > 0)) * times->step;
    return (int64_t)times->previous;
}

static double take_double(struct cursor *cursor) {
    uint64_t bits = cursor_u64(cursor);
    double value = 0;
    memcpy(&value, &bits, sizeof(value));
    return value;
}

static amount take_weight(struct cursor *column) {
    uint64_t code = cursor_varint(column);
    if (!(code & 1))
        return (int64_t)(code >> 1);
    amount high = take_double(column);
    return high + take_double(column);
}

static void decode_samples(struct decoder *decoder, struct cursor *section) {
    struct cursor columns[SAMPLE_COLUMNS];
    size_t rows = open_table(section, columns, SAMPLE_COLUMNS);
    struct time_column times = open_times(&columns[SAMPLE_TIME]);
    for (uint64_t highest_stack = 0; rows; rows--) {
        int64_t stack = cursor_zigzag(&columns[SAMPLE_STACK]);
        if (stack < 0)
            highest_stack -= (uint64_t)stack;
        struct sample sample = {
            .time = take_time(&times, &columns[SAMPLE_TIME]),
            .kind = translate(decoder, &decoder->kinds, cursor_varint(&columns[SAMPLE_KIND])),
            .stack = translate(decoder, &decoder->stacks, stack < 0 ? highest_stack : (uint64_t)stack),
            .labels = translate(decoder, &decoder->labels, cursor_varint(&columns[SAMPLE_LABELS])),
            .count = cursor_varint(&columns[SAMPLE_COUNT]),
            .weight = take_weight(&columns[SAMPLE_WEIGHT]),
            .bytes = cursor_varint(&columns[SAMPLE_BYTES]),
        };
        if (!row_is_whole(decoder, columns, SAMPLE_COLUMNS))
            return;
        profile_add_sample(decoder->profile, sample);
    }
}

static void take_fields(struct decoder *decoder, struct cursor *keys, struct cursor *values) {
    vector_resize(&decoder->fields, take_count(keys));
    VECTOR_FOR_EACH(field, &decoder->fields) {
        uint64_t code = cursor_varint(keys);
        *field = (struct field){translate(decoder, &decoder->strings, code >> 2), (enum field_type)(code & 3)};
        if (field->type == FIELD_STRING)
            field->string = take_string(decoder, values);
        else if (field->type == FIELD_REAL)
            field->real = take_double(values);
        else
            field->integer = cursor_zigzag(values);
    }
}

static void decode_events(struct decoder *decoder, struct cursor *section) {
    struct cursor columns[EVENT_COLUMNS];
    size_t rows = open_table(section, columns, EVENT_COLUMNS);
    struct time_column times = open_times(&columns[EVENT_TIME]);
    for (; rows; rows--) {
        struct event event = {
            .time = take_time(&times, &columns[EVENT_TIME]),
            .duration = cursor_zigzag(&columns[EVENT_DURATION]),
            .type = take_string(decoder, &columns[EVENT_TYPE]),
            .labels = translate(decoder, &decoder->labels, cursor_varint(&columns[EVENT_LABELS])),
            .stack = translate(decoder, &decoder->stacks, cursor_varint(&columns[EVENT_STACK])),
        };
        take_fields(decoder, &columns[EVENT_KEYS], &columns[EVENT_VALUES]);
        if (!row_is_whole(decoder, columns, EVENT_COLUMNS))
            return;
        profile_add_event(decoder->profile, event, decoder->fields.items, decoder->fields.count);
    }
}

static void free_decoder(struct decoder *decoder) {
    vector_free(&decoder->strings);
    vector_free(&decoder->frames);
    vector_free(&decoder->stacks);
    vector_free(&decoder->labels);
    vector_free(&decoder->kinds);
    vector_free(&decoder->pairs);
    vector_free(&decoder->fields);
}

static struct error *decode_sections(struct str body, struct profile *profile) {
    static void (*const decoders[SECTION_LIMIT])(struct decoder *, struct cursor *) = {
        [SECTION_STRINGS] = decode_strings,         [SECTION_FRAMES] = decode_frames,
        [SECTION_STACKS] = decode_stacks,           [SECTION_LABELS] = decode_labels,
        [SECTION_DESCRIPTION] = decode_description, [SECTION_SAMPLES] = decode_samples,
        [SECTION_EVENTS] = decode_events,
    };
    CLEANUP(free_decoder) struct decoder decoder = {.profile = profile};
    vector_push(&decoder.strings, 0);
    vector_push(&decoder.frames, 0);
    vector_push(&decoder.stacks, 0);
    vector_push(&decoder.labels, 0);
    for (struct cursor cursor = cursor_over(body.data, body.length); cursor_left(&cursor);) {
        uint64_t tag = cursor_varint(&cursor);
        struct cursor section = cursor_slice(&cursor, cursor_varint(&cursor));
        if (tag < SECTION_LIMIT && decoders[tag])
            decoders[tag](&decoder, &section);
        if (section.failed || decoder.is_malformed)
            return error_new("a malformed section (%llu)", (unsigned long long)tag);
    }
    return NULL;
}

struct error *chunk_decode(const struct chunk_header *header, struct str body, struct profile *profile) {
    if (body.length != header->packed_bytes || chunk_checksum(body) != header->body_checksum)
        return error_new("a damaged chunk (its checksum does not match)");
    AUTO_BUFFER struct buffer unpacked = {0};
    TRY(zstd_decompress_exactly(body, header->unpacked_bytes, &unpacked));
    TRY(decode_sections(buffer_str(&unpacked), profile));
    profile_cover_time(profile, header->start);
    profile_cover_time(profile, header->end);
    profile->has_wall_clock |= header->has_wall_clock;
    return NULL;
}
