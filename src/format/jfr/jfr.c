// JDK Flight Recorder's files, which async-profiler also writes: a run of chunks, each read by its own metadata.
#include "format/format.h"
#include "format/jfr/events.h"
#include "format/jfr/stacks.h"

#include <inttypes.h>

static const char magic[4] = "FLR";

enum {
    HEADER_SIZE = 68,
    COMPRESSED_NUMBERS = 1, // among the header's flags
    METADATA_EVENT = 0,
    CHECKPOINT_EVENT = 1,
    QUICK_TYPES = 512,
};

struct reader {
    struct jfr_chunk chunk;
    struct jfr_settings settings;
    struct str parsed_metadata;                // the bytes that chunk.metadata came from
    struct jfr_type *quick_types[QUICK_TYPES]; // by id: the JVM's own events have small ones
    uint64_t metadata_offset;
    int64_t duration_ns;
    uint64_t damaged_events;
};

static bool starts_chunk(struct str bytes) {
    return str_equal(str_head(bytes, sizeof magic), (struct str){magic, sizeof magic});
}

static enum confidence detect(struct str head) {
    return starts_chunk(head) ? DETECT_CERTAIN : DETECT_NO;
}

// jdk.jfr.internal.consumer.ChunkHeader
static struct error *read_header(struct reader *reader, struct str rest) {
    struct jfr_chunk *chunk = &reader->chunk;
    struct cursor header = cursor_over(rest.data, rest.length);
    cursor_u32(&header);
    unsigned major = cursor_big_u16(&header);
    unsigned minor = cursor_big_u16(&header);
    uint64_t size = cursor_big_u64(&header);
    uint64_t last_checkpoint = cursor_big_u64(&header);
    reader->metadata_offset = cursor_big_u64(&header);
    chunk->start_ns = (int64_t)cursor_big_u64(&header);
    reader->duration_ns = (int64_t)cursor_big_u64(&header);
    chunk->start_ticks = (int64_t)cursor_big_u64(&header);
    int64_t ticks_per_second = (int64_t)cursor_big_u64(&header);
    uint32_t flags = cursor_big_u32(&header);
    if (header.failed)
        return error_new("it is cut inside its header");
    if (major != 1 && major != 2)
        return error_new("it is of version %u.%u; wick reads version 2, which JDK 11 and later write", major, minor);
    if (!(flags & COMPRESSED_NUMBERS) || ticks_per_second <= 0)
        return error_new("its header is damaged");
    chunk->ns_per_tick = (double)SECOND / (double)ticks_per_second;
    // A chunk that was being written when its JVM died has no checkpoint in its header yet.
    chunk->is_cut = size > rest.length || size <= HEADER_SIZE || last_checkpoint == 0;
    size = chunk->is_cut ? rest.length : size;
    if (size > UINT32_MAX)
        return error_limit("it is over 4 GiB");
    chunk->bytes = cursor_over(rest.data, size);
    return NULL;
}

// Sets `body` to the rest of the next whole event, after its type. Offsets in it still count from the chunk's start.
static inline bool next_event(struct cursor *events, uint64_t *type, struct cursor *body) {
    *body = *events;
    uint64_t size = jfr_number(body);
    *type = jfr_number(body);
    if (UNLIKELY(body->failed || size > cursor_left(events) || size < (uint64_t)(body->at - events->at)))
        return false;
    events->at += size;
    body->end = events->at;
    return true;
}

static inline struct jfr_type *type_of(const struct reader *reader, uint64_t id) {
    return id < QUICK_TYPES ? reader->quick_types[id] : map_get_pointer(&reader->chunk.metadata.by_id, id);
}

// The header points at the last metadata. When that is beyond the cut, an earlier one serves.
static bool find_metadata(const struct reader *reader, struct cursor *found) {
    struct cursor events = jfr_cursor_at(&reader->chunk, reader->metadata_offset);
    uint64_t type = 0;
    if (reader->metadata_offset >= HEADER_SIZE && next_event(&events, &type, found) && type == METADATA_EVENT)
        return true;
    bool is_found = false;
    events = jfr_cursor_at(&reader->chunk, HEADER_SIZE);
    for (struct cursor body; next_event(&events, &type, &body);) {
        if (type == METADATA_EVENT) {
            *found = body;
            is_found = true;
        }
    }
    return is_found;
}

static struct error *read_metadata(struct reader *reader) {
    struct jfr_chunk *chunk = &reader->chunk;
    struct cursor body;
    if (!find_metadata(reader, &body))
        return error_new(chunk->is_cut ? "it is cut before its metadata" : "it has no metadata");
    jfr_number(&body); // its time,
    jfr_number(&body); // duration,
    jfr_number(&body); // and serial number
    struct str bytes = {(const char *)body.at, cursor_left(&body)};
    if (!bytes.length || !str_equal(bytes, reader->parsed_metadata))
        TRY(jfr_metadata_parse(&chunk->metadata, body));
    reader->parsed_metadata = bytes;
    for (uint64_t id = 0; id < QUICK_TYPES; id++)
        reader->quick_types[id] = id > CHECKPOINT_EVENT ? map_get_pointer(&chunk->metadata.by_id, id) : NULL;
    VECTOR_FOR_EACH(type, &chunk->metadata.types) {
        jfr_pool_clear(&(*type)->pool, cursor_left(&chunk->bytes));
        (*type)->event_count = 0;
    }
    chunk->string_type = jfr_type_named(&chunk->metadata, "java.lang.String");
    chunk->has_native_frames = jfr_type_named(&chunk->metadata, "profiler.Log") != NULL;
    return NULL;
}

static void read_jvm_information(struct jfr_chunk *chunk, const struct jfr_type *type, struct cursor body) {
    uint64_t pid = 0;
    if (jfr_get(type, body, "pid", &pid))
        chunk->process_labels = profile_with_number_label(chunk->profile, 0, "pid", (int64_t)pid);
}

// Loads the constants and the settings, which may follow the events that need them, and counts the events.
static void survey(struct reader *reader) {
    struct jfr_chunk *chunk = &reader->chunk;
    const struct jfr_type *setting = jfr_type_named(&chunk->metadata, "jdk.ActiveSetting");
    const struct jfr_type *information = jfr_type_named(&chunk->metadata, "jdk.JVMInformation");
    AUTO_VECTOR VECTOR(struct cursor) settings = {0};
    struct cursor events = jfr_cursor_at(chunk, HEADER_SIZE);
    struct cursor body;
    for (uint64_t id; next_event(&events, &id, &body);) {
        struct jfr_type *type = type_of(reader, id);
        if (!type) {
            reader->damaged_events += id == CHECKPOINT_EVENT ? !jfr_read_checkpoint(chunk, body) : id != METADATA_EVENT;
            continue;
        }
        type->event_count++;
        if (type == setting)
            vector_push(&settings, body);
        else if (type == information)
            read_jvm_information(chunk, type, body);
    }
    chunk->is_cut |= cursor_left(&events) > 0;
    VECTOR_FOR_EACH(each, &settings) {
        jfr_read_setting(chunk, &reader->settings, setting, *each);
    }
}

static struct error *read_chunk(struct reader *reader, struct str rest) {
    struct jfr_chunk *chunk = &reader->chunk;
    TRY(read_header(reader, rest));
    TRY(read_metadata(reader));
    survey(reader);
    struct jfr_plan *plans = jfr_plan_events(chunk, &reader->settings);
    struct cursor events = jfr_cursor_at(chunk, HEADER_SIZE);
    struct cursor body;
    for (uint64_t id; next_event(&events, &id, &body);) {
        const struct jfr_type *type = type_of(reader, id);
        if (type && type->plan)
            reader->damaged_events += !jfr_add_event(chunk, &reader->settings, type, &body);
    }
    jfr_finish_events(chunk, &reader->settings, plans);
    jfr_stacks_end_chunk(chunk->stacks);
    int64_t end = 0;
    profile_cover_time(chunk->profile, chunk->start_ns);
    if (!chunk->is_cut && !__builtin_add_overflow(chunk->start_ns, reader->duration_ns, &end))
        profile_cover_time(chunk->profile, end);
    return NULL;
}

static struct error *read_chunks(struct reader *reader, struct input *input, struct str file) {
    struct str rest = file;
    for (size_t whole = 0; rest.length > 0; whole++) {
        size_t offset = file.length - rest.length;
        struct error *error = starts_chunk(rest) ? read_chunk(reader, rest) : error_new("it does not start like one");
        if (error && whole == 0)
            return error_wrap(error, "cannot read the first chunk");
        if (error) {
            input_warn(input, "cannot read chunk %zu, at byte %zu: %s; read the %zu before it", whole + 1, offset,
                       error->message, whole);
            error_free(error);
            break;
        }
        if (reader->chunk.is_cut)
            input_warn(input,
                       "chunk %zu is cut short; read its whole events, less %" PRIu64 " samples whose stacks are lost",
                       whole + 1, reader->settings.lost_to_cut);
        reader->settings.lost_to_cut = 0;
        rest = str_skip(rest, cursor_left(&reader->chunk.bytes));
    }
    if (reader->damaged_events)
        input_warn(input, "skipped %" PRIu64 " damaged events", reader->damaged_events);
    return NULL;
}

static struct error *read_jfr(struct input *input, const struct read_options *options, struct profile *profile) {
    (void)options;
    struct str file;
    TRY(input_read_all(input, &file));
    struct reader reader = {.chunk = {.profile = profile, .stacks = jfr_stacks_new()}};
    profile->has_wall_clock = true;
    struct error *error = read_chunks(&reader, input, file);
    jfr_metadata_free(&reader.chunk.metadata);
    jfr_stacks_free(reader.chunk.stacks);
    return error;
}

const struct format format_jfr = {
    .name = "jfr",
    .description = "JDK Flight Recorder and async-profiler recordings",
    .detect = detect,
    .read = read_jfr,
};
