// A .wick file: a run of chunks, of which any may be torn or damaged.
#include "format/wick.h"

#include <inttypes.h>

#include "format/wick_layout.h"

struct chunk_scan {
    struct input *input;
    uint64_t offset;
    size_t whole_chunks;
    size_t faults;
    char *first_fault;
};

static void advance(struct chunk_scan *scan, uint64_t size) {
    scan->offset += input_skip(scan->input, size);
}

// Moves on to the next magic number. After `cat torn.wick other.wick` it lies inside what the torn header claims.
static void skip_fault(struct chunk_scan *scan, const char *what) {
    if (scan->faults++ == 0)
        scan->first_fault = xasprintf("chunk %zu, at byte %" PRIu64 ", %s", scan->whole_chunks + 1, scan->offset, what);
    advance(scan, 1);
    for (;;) {
        struct str ahead = input_peek(scan->input, WICK_HEADER_BYTES);
        size_t found = str_find(ahead, WICK_MAGIC);
        bool is_last = ahead.length < WICK_HEADER_BYTES;
        advance(scan, found != STR_NOT_FOUND ? found : ahead.length - (is_last ? 0 : strlen(WICK_MAGIC)));
        if (found != STR_NOT_FOUND || is_last)
            return;
    }
}

// Leaves the input at the next sound header; `*found` is false at the end.
static struct error *next_header(struct chunk_scan *scan, struct chunk_header *header, bool *found) {
    for (struct str ahead; (ahead = input_peek(scan->input, WICK_HEADER_BYTES)).length;) {
        struct error *error = chunk_header_parse(ahead, header);
        *found = !error;
        if (!error || error->kind == ERROR_LIMIT)
            return error;
        error_free(error);
        skip_fault(scan, ahead.length < WICK_HEADER_BYTES ? "ends early" : "has a damaged header");
    }
    *found = false;
    return NULL;
}

static bool is_wanted(const struct chunk_header *header, const struct read_options *options) {
    return !options->has_time_range || header->start == NO_TIME ||
           (header->end >= options->since && header->start <= options->until);
}

static struct error *read_chunk(struct chunk_scan *scan, const struct chunk_header *header,
                                const struct read_options *options, struct interner *seen, struct profile *profile) {
    size_t size = WICK_HEADER_BYTES + (size_t)header->packed_bytes;
    struct str ahead = input_peek(scan->input, size);
    struct str body = str_skip(str_head(ahead, size), WICK_HEADER_BYTES);
    if (ahead.length < size || chunk_checksum(body) != header->body_checksum) {
        skip_fault(scan, ahead.length < size ? "ends early" : "is damaged");
        return NULL;
    }
    bool is_new = false;
    if (is_wanted(header, options))
        interner_add(seen, BYTES_OF(header->id), &is_new);
    scan->whole_chunks++;
    profile->has_wall_clock |= header->has_wall_clock;
    if (is_new)
        TRY(error_wrap(chunk_decode(header, body, profile), "chunk %zu", scan->whole_chunks));
    advance(scan, size);
    return NULL;
}

static void free_scan(struct chunk_scan *scan) {
    free(scan->first_fault);
}

static struct error *wick_read(struct input *input, const struct read_options *options, struct profile *profile) {
    CLEANUP(free_scan) struct chunk_scan scan = {.input = input};
    CLEANUP(interner_free) struct interner seen_here = {0};
    for (bool found = true; found;) {
        struct chunk_header header;
        TRY(next_header(&scan, &header, &found));
        if (found)
            TRY(read_chunk(&scan, &header, options, options->seen_chunks ? options->seen_chunks : &seen_here, profile));
    }
    if (scan.faults && !scan.whole_chunks)
        return error_new("%s, and there is no whole chunk", scan.first_fault);
    if (scan.faults)
        input_warn(input, "%s; read the %zu whole chunk%s and left out %zu", scan.first_fault, scan.whole_chunks,
                   scan.whole_chunks == 1 ? "" : "s", scan.faults);
    return NULL;
}

void wick_scan_time_range(struct input *input, int64_t *start, int64_t *end) {
    CLEANUP(free_scan) struct chunk_scan scan = {.input = input};
    for (;;) {
        struct chunk_header header;
        bool found = false;
        error_free(next_header(&scan, &header, &found));
        if (!found)
            return;
        uint64_t expected_offset = scan.offset + WICK_HEADER_BYTES + header.packed_bytes;
        advance(&scan, expected_offset - scan.offset);
        if (header.start == NO_TIME || scan.offset != expected_offset)
            continue;
        *start = *start == NO_TIME ? header.start : MIN(*start, header.start);
        *end = MAX(*end, header.end);
    }
}

static enum confidence wick_detect(struct str head) {
    if (str_starts_with(head, WICK_MAGIC))
        return DETECT_CERTAIN;
    return str_contains(head, WICK_MAGIC) ? DETECT_LIKELY : DETECT_NO;
}

const struct format format_wick = {
    .name = "wick",
    .description = "wick's own recordings",
    .extension = ".wick",
    .writer_needs = KEEP_ALL,
    .detect = wick_detect,
    .read = wick_read,
    .write = wick_write,
};
