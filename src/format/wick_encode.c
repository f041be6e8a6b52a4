#include <errno.h>
#include <sys/random.h>

#include "base/limits.h"
#include "codec/compress.h"
#include "format/wick.h"
#include "format/wick_layout.h"
#include "model/copy.h"

enum {
    SAMPLES_A_CHUNK = 1 << 20,
    EVENTS_A_CHUNK = 1 << 17
};

// A run of a profile's samples and events.
struct part {
    size_t first_sample, sample_count;
    size_t first_event, event_count;
};

static void add_sized(struct buffer *out, struct str bytes) {
    buffer_add_varint(out, bytes.length);
    buffer_add_str(out, bytes);
}

// Frees the columns.
static void add_table(struct buffer *out, size_t rows, struct buffer *columns, size_t column_count) {
    buffer_add_varint(out, rows);
    for (size_t i = 0; i < column_count; i++) {
        add_sized(out, buffer_str(&columns[i]));
        buffer_free(&columns[i]);
    }
}

static void encode_strings(const struct profile *chunk, struct buffer *out) {
    struct buffer columns[2] = {0};
    for (string_id id = 1; id < chunk->strings.entries.count; id++) {
        buffer_add_varint(&columns[0], profile_string(chunk, id).length);
        buffer_add_str(&columns[1], profile_string(chunk, id));
    }
    add_table(out, chunk->strings.entries.count - 1, columns, ARRAY_SIZE(columns));
}

static void encode_frames(const struct profile *chunk, struct buffer *out) {
    struct buffer columns[FRAME_COLUMNS] = {0};
    for (frame_id id = 1; id < chunk->frames.count; id++) {
        const struct frame *frame = &chunk->frames.items[id];
        buffer_add_zigzag(&columns[FRAME_NAME], (int64_t)frame->name - frame[-1].name);
        buffer_add_varint(&columns[FRAME_FILE], frame->file);
        buffer_add_varint(&columns[FRAME_MODULE], frame->module);
        buffer_add_varint(&columns[FRAME_LINE], frame->line);
        uint8_t traits[] = {frame->kind, frame->role, frame->tier, frame->flags, (uint8_t)frame->mark};
        buffer_add_bytes(&columns[FRAME_TRAITS], traits, sizeof(traits));
    }
    add_table(out, chunk->frames.count - 1, columns, FRAME_COLUMNS);
}

static void encode_stacks(const struct profile *chunk, struct buffer *out) {
    struct buffer columns[STACK_COLUMNS] = {0};
    frame_id newest_frame = 0;
    for (stack_id id = 1; id < chunk->stacks.count; id++) {
        struct stack_node node = chunk->stacks.items[id];
        buffer_add_varint(&columns[STACK_PARENT], id - node.parent);
        bool is_next_new = node.frame == newest_frame + 1;
        buffer_add_varint(&columns[STACK_FRAME], is_next_new ? 0 : (uint64_t)node.frame + 1);
        newest_frame += is_next_new;
    }
    add_table(out, chunk->stacks.count - 1, columns, STACK_COLUMNS);
}

static void add_pairs(struct buffer *out, const struct label *pairs, size_t count) {
    buffer_add_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        buffer_add_varint(out, pairs[i].key);
        buffer_add_varint(out, pairs[i].value);
    }
}

static void encode_labels(const struct profile *chunk, struct buffer *out) {
    buffer_add_varint(out, chunk->label_sets.entries.count - 1);
    for (labels_id id = 1; id < chunk->label_sets.entries.count; id++) {
        size_t count = 0;
        const struct label *labels = profile_labels(chunk, id, &count);
        add_pairs(out, labels, count);
    }
}

static void encode_description(const struct profile *chunk, struct buffer *out) {
    buffer_add_varint(out, chunk->kinds.count);
    VECTOR_FOR_EACH(kind, &chunk->kinds) {
        buffer_add_varint(out, kind->name);
        buffer_add_varint(out, kind->unit);
        buffer_add_varint(out, kind->is_estimated);
    }
    buffer_add_varint(out, chunk->default_kind == NO_KIND ? 0 : chunk->default_kind);
    buffer_add_varint(out, chunk->lost);
    add_pairs(out, chunk->metadata.items, chunk->metadata.count);
    buffer_add_varint(out, chunk->notes.count);
    VECTOR_FOR_EACH(note, &chunk->notes)
        buffer_add_varint(out, *note);
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b) {
    while (b) {
        uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

// `records` start with their time, and are `size` bytes apart.
static void encode_times(const void *records, size_t count, size_t size, struct buffer *column) {
    int64_t previous = NO_TIME;
    uint64_t step = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t time = *(const int64_t *)((const char *)records + i * size);
        if (previous == NO_TIME)
            previous = time;
        if (time != NO_TIME && step != 1)
            step = greatest_common_divisor((uint64_t)llabs(time - previous), step);
    }
    step = MAX(step, 1);
    buffer_add_zigzag(column, previous);
    buffer_add_varint(column, step);
    for (size_t i = 0; i < count; i++) {
        int64_t time = *(const int64_t *)((const char *)records + i * size);
        int64_t steps = time == NO_TIME ? 0 : (time - previous) / (int64_t)step;
        // 0 stands for no time, so steps that are not negative move up by one.
        buffer_add_zigzag(column, time == NO_TIME ? 0 : steps + (steps >= 0));
        previous = time == NO_TIME ? previous : time;
    }
}

// Two doubles hold an amount exactly on every machine, where a long double's bytes would not travel.
static void encode_weight(struct buffer *column, amount weight) {
    if (weight >= 0 && weight < 0x1p63L && weight == (uint64_t)weight) {
        buffer_add_varint(column, (uint64_t)weight << 1);
        return;
    }
    double parts[2] = {(double)weight, (double)(weight - (double)weight)};
    buffer_add_varint(column, 1);
    buffer_add_bytes(column, parts, sizeof(parts));
}

static void encode_samples(const struct profile *chunk, struct buffer *out) {
    struct buffer columns[SAMPLE_COLUMNS] = {0};
    encode_times(chunk->samples.items, chunk->samples.count, sizeof(struct sample), &columns[SAMPLE_TIME]);
    stack_id highest_stack = 0;
    VECTOR_FOR_EACH(sample, &chunk->samples) {
        buffer_add_varint(&columns[SAMPLE_KIND], sample->kind);
        // A stack's first use lies just above the highest so far, and a repeated use compresses best as it is.
        bool is_first_use = sample->stack > highest_stack;
        buffer_add_zigzag(&columns[SAMPLE_STACK],
                          is_first_use ? (int64_t)highest_stack - sample->stack : sample->stack);
        highest_stack = MAX(highest_stack, sample->stack);
        buffer_add_varint(&columns[SAMPLE_LABELS], sample->labels);
        buffer_add_varint(&columns[SAMPLE_COUNT], sample->count);
        encode_weight(&columns[SAMPLE_WEIGHT], sample->weight);
        buffer_add_varint(&columns[SAMPLE_BYTES], sample->bytes);
    }
    add_table(out, chunk->samples.count, columns, SAMPLE_COLUMNS);
}

static void encode_field(const struct field *field, struct buffer *keys, struct buffer *values) {
    buffer_add_varint(keys, (uint64_t)field->key << 2 | field->type);
    if (field->type == FIELD_STRING)
        buffer_add_varint(values, field->string);
    else if (field->type == FIELD_REAL)
        buffer_add_bytes(values, &field->real, sizeof(field->real));
    else
        buffer_add_zigzag(values, field->integer);
}

static void encode_events(const struct profile *chunk, struct buffer *out) {
    struct buffer columns[EVENT_COLUMNS] = {0};
    encode_times(chunk->events.items, chunk->events.count, sizeof(struct event), &columns[EVENT_TIME]);
    VECTOR_FOR_EACH(event, &chunk->events) {
        buffer_add_zigzag(&columns[EVENT_DURATION], event->duration);
        buffer_add_varint(&columns[EVENT_TYPE], event->type);
        buffer_add_varint(&columns[EVENT_LABELS], event->labels);
        buffer_add_varint(&columns[EVENT_STACK], event->stack);
        buffer_add_varint(&columns[EVENT_KEYS], event->field_count);
        for (size_t i = 0; i < event->field_count; i++)
            encode_field(&chunk->fields.items[event->first_field + i], &columns[EVENT_KEYS], &columns[EVENT_VALUES]);
    }
    add_table(out, chunk->events.count, columns, EVENT_COLUMNS);
}

static void encode_body(const struct profile *chunk, struct buffer *body) {
    static void (*const encoders[SECTION_LIMIT])(const struct profile *, struct buffer *) = {
        [SECTION_STRINGS] = encode_strings,         [SECTION_FRAMES] = encode_frames,
        [SECTION_STACKS] = encode_stacks,           [SECTION_LABELS] = encode_labels,
        [SECTION_DESCRIPTION] = encode_description, [SECTION_SAMPLES] = encode_samples,
        [SECTION_EVENTS] = encode_events,
    };
    AUTO_BUFFER struct buffer section = {0};
    for (unsigned tag = SECTION_STRINGS; tag < SECTION_LIMIT; tag++) {
        section.length = 0;
        encoders[tag](chunk, &section);
        buffer_add_varint(body, tag);
        add_sized(body, buffer_str(&section));
    }
}

static void encode_header(const struct profile *chunk, const struct chunk_id *id, struct str packed,
                          size_t unpacked_bytes, struct buffer *out) {
    AUTO_BUFFER struct buffer header = {0};
    buffer_add(&header, WICK_MAGIC);
    buffer_add_number(&header, WICK_FORMAT_VERSION, 2);
    buffer_add_number(&header, chunk->has_wall_clock ? CHUNK_HAS_WALL_CLOCK : 0, 2);
    buffer_add_number(&header, packed.length, 4);
    buffer_add_bytes(&header, id->bytes, sizeof(id->bytes));
    buffer_add_number(&header, (uint64_t)chunk->start, 8);
    buffer_add_number(&header, (uint64_t)chunk->end, 8);
    buffer_add_number(&header, unpacked_bytes, 4);
    buffer_add_number(&header, 0, 4);
    buffer_add_number(&header, chunk_checksum(packed), 4);
    buffer_add_number(&header, chunk_checksum(buffer_str(&header)), 4);
    buffer_add_str(out, buffer_str(&header));
}

// The part as a profile of its own, whose tables hold only what it uses.
static struct profile *extract(const struct profile *profile, struct part part) {
    struct profile *chunk = profile_new(KEEP_ALL);
    CLEANUP(copier_free) struct copier copier = {.from = profile, .to = chunk};
    copy_description(&copier);
    bool is_first = !part.first_sample && !part.first_event;
    bool is_last = part.first_sample + part.sample_count == profile->samples.count &&
                   part.first_event + part.event_count == profile->events.count;
    if (!is_first || !is_last) {
        chunk->start = chunk->end = NO_TIME;
        chunk->lost = is_first ? profile->lost : 0;
        profile_cover_time(chunk, is_first ? profile->start : NO_TIME);
        profile_cover_time(chunk, is_last ? profile->end : NO_TIME);
    }
    for (size_t i = 0; i < part.sample_count; i++) {
        struct sample sample = profile->samples.items[part.first_sample + i];
        sample.stack = copy_stack(&copier, sample.stack);
        sample.labels = copy_labels(&copier, sample.labels);
        profile_add_sample(chunk, sample);
    }
    for (size_t i = 0; i < part.event_count; i++)
        copy_event(&copier, &profile->events.items[part.first_event + i]);
    return chunk;
}

static struct error *encode_part(const struct profile *profile, struct part part, const struct chunk_id *id, int level,
                                 struct buffer *out) {
    struct chunk_id random_id;
    if (!id && getrandom(&random_id, sizeof(random_id), 0) != sizeof(random_id))
        return error_errno(errno, "cannot make a chunk's id");
    AUTO_PROFILE struct profile *chunk = extract(profile, part);
    AUTO_BUFFER struct buffer body = {0};
    encode_body(chunk, &body);
    if (body.length > LIMIT_CHUNK_BYTES)
        return error_limit("one chunk would be past the limit of %d MiB", LIMIT_CHUNK_BYTES >> 20);
    AUTO_BUFFER struct buffer packed = {0};
    zstd_compress(buffer_str(&body), level, &packed);
    encode_header(chunk, id ? id : &random_id, buffer_str(&packed), body.length, out);
    buffer_add_str(out, buffer_str(&packed));
    return NULL;
}

struct error *chunk_encode(const struct profile *profile, const struct chunk_id *id, int level, struct buffer *out) {
    return encode_part(profile, (struct part){0, profile->samples.count, 0, profile->events.count}, id, level, out);
}

struct error *wick_write(const struct profile *profile, const struct write_options *options, struct buffer *out) {
    (void)options;
    struct part part = {0};
    do {
        part.sample_count = MIN(profile->samples.count - part.first_sample, SAMPLES_A_CHUNK);
        part.event_count = MIN(profile->events.count - part.first_event, EVENTS_A_CHUNK);
        TRY(encode_part(profile, part, NULL, WICK_DEFAULT_LEVEL, out));
        part.first_sample += part.sample_count;
        part.first_event += part.event_count;
    } while (part.first_sample < profile->samples.count || part.first_event < profile->events.count);
    return NULL;
}
