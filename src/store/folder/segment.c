// Writes a segment's records and finds them again; segment_select.c reads what is in them.
#include "store/folder/segment.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "model/copy.h"

enum {
    RECORD_HEADER_BYTES = sizeof(uint32_t) + sizeof(uint64_t)
};

struct table_sizes {
    size_t strings, frames, stacks, label_sets;
};

static struct table_sizes sizes_of(const struct profile *dictionary) {
    return (struct table_sizes){dictionary->strings.entries.count, dictionary->frames.count, dictionary->stacks.count,
                                dictionary->label_sets.entries.count};
}

static void add_numbers(struct buffer *out, const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_add_varint(out, numbers[i]);
}
#define ADD_NUMBERS(out, ...) add_numbers(out, (uint64_t[]){__VA_ARGS__}, ARRAY_SIZE(((uint64_t[]){__VA_ARGS__})))

static void add_new_names(const struct profile *dictionary, struct table_sizes before, struct buffer *out) {
    struct table_sizes after = sizes_of(dictionary);
    buffer_add_varint(out, after.strings - before.strings);
    for (string_id id = (string_id)before.strings; id < after.strings; id++) {
        buffer_add_varint(out, profile_string(dictionary, id).length);
        buffer_add_str(out, profile_string(dictionary, id));
    }
    buffer_add_varint(out, after.frames - before.frames);
    for (size_t id = before.frames; id < after.frames; id++) {
        struct frame frame = dictionary->frames.items[id];
        ADD_NUMBERS(out, frame.name, frame.file, frame.module, frame.line, frame.kind, frame.role, frame.tier,
                    frame.flags, frame.mark);
    }
    buffer_add_varint(out, after.stacks - before.stacks);
    for (size_t id = before.stacks; id < after.stacks; id++)
        ADD_NUMBERS(out, id - dictionary->stacks.items[id].parent, dictionary->stacks.items[id].frame);
    buffer_add_varint(out, after.label_sets - before.label_sets);
    for (labels_id id = (labels_id)before.label_sets; id < after.label_sets; id++) {
        size_t count = 0;
        const struct label *labels = profile_labels(dictionary, id, &count);
        buffer_add_varint(out, count);
        for (size_t i = 0; i < count; i++)
            ADD_NUMBERS(out, labels[i].key, labels[i].value);
    }
}

static int compare_entries(const void *left, const void *right) {
    return COMPARE(((const struct upload_entry *)left)->stack, ((const struct upload_entry *)right)->stack);
}

static void add_entries(struct copier *copier, struct map *stacks, const struct upload *upload,
                        const struct upload_row *row, struct buffer *out) {
    AUTO_FREE struct upload_entry *entries = xcalloc(row->entry_count, sizeof(*entries));
    for (size_t i = 0; i < row->entry_count; i++) {
        entries[i] = upload->entries.items[row->first_entry + i];
        uint64_t *known = map_insert(stacks, upload->stack_hashes.items[entries[i].stack], NULL);
        if (!*known)
            *known = copy_stack(copier, entries[i].stack);
        entries[i].stack = (stack_id)*known;
    }
    qsort(entries, row->entry_count, sizeof(*entries), compare_entries);
    for (size_t i = 0; i < row->entry_count; i++) {
        uint64_t extra = upload_extra_weight(row, &entries[i]);
        bool has_more = extra || entries[i].sums.bytes;
        ADD_NUMBERS(out, entries[i].stack - (i ? entries[i - 1].stack : 0), entries[i].sums.count << 1 | has_more);
        if (has_more)
            ADD_NUMBERS(out, extra, entries[i].sums.bytes);
    }
}

static void add_row(struct copier *copier, struct map *stacks, const struct upload *upload,
                    const struct upload_row *row, struct buffer *out) {
    AUTO_BUFFER struct buffer entries = {0};
    add_entries(copier, stacks, upload, row, &entries);
    struct kind kind = upload->profile->kinds.items[row->kind];
    string_id name = copy_string(copier, kind.name);
    string_id unit = copy_string(copier, kind.unit);
    labels_id labels = copy_labels(copier, row->labels);
    ADD_NUMBERS(out, (uint64_t)row->time, (uint64_t)row->duration, name, unit, labels, row->sums.count,
                row->sums.weight, row->sums.bytes, row->period, entries.length);
    buffer_add_str(out, buffer_str(&entries));
}

void segment_encode(struct segment_encoder *encoder, const struct upload *upload, const struct upload_row *rows,
                    size_t row_count, struct buffer *out) {
    struct profile *dictionary = encoder->dictionary;
    struct table_sizes before = sizes_of(dictionary);
    CLEANUP(copier_free) struct copier copier = {.from = upload->profile, .to = dictionary};
    AUTO_BUFFER struct buffer encoded_rows = {0};
    for (size_t i = 0; i < row_count; i++)
        add_row(&copier, &encoder->stacks, upload, &rows[i], &encoded_rows);
    AUTO_BUFFER struct buffer body = {0};
    buffer_add_number(&body, upload->id, sizeof(uint64_t));
    add_new_names(dictionary, before, &body);
    buffer_add_str(&body, buffer_str(&encoded_rows));
    buffer_add_number(out, body.length, sizeof(uint32_t));
    buffer_add_number(out, hash_bytes(body.data, body.length), sizeof(uint64_t));
    buffer_add_str(out, buffer_str(&body));
}

// Mapping is safe because a segment never shrinks.
struct error *segment_open(struct segment_reader *reader, int descriptor) {
    *reader = (struct segment_reader){.records = cursor_over(NULL, 0)};
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return error_errno(errno, "cannot read it");
    if ((size_t)status.st_size < strlen(SEGMENT_MAGIC))
        return NULL;
    const char *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (bytes == MAP_FAILED)
        return error_errno(errno, "cannot map it");
    reader->mapping = (struct str){bytes, (size_t)status.st_size};
    reader->records = cursor_over(bytes, reader->mapping.length);
    struct str magic = cursor_bytes(&reader->records, strlen(SEGMENT_MAGIC));
    if (!str_is(magic, SEGMENT_MAGIC) && str_starts_with(magic, "wick store "))
        return error_new("it was written by a newer wick; upgrade this one");
    reader->is_damaged = !str_is(magic, SEGMENT_MAGIC);
    return NULL;
}

bool segment_next(struct segment_reader *reader, uint64_t *upload_id, struct cursor *body) {
    if (reader->is_damaged || cursor_left(&reader->records) < RECORD_HEADER_BYTES)
        return false;
    uint32_t length = cursor_u32(&reader->records);
    uint64_t checksum = cursor_u64(&reader->records);
    *body = cursor_slice(&reader->records, length);
    if (body->failed)
        return false;
    reader->is_damaged = hash_bytes(body->start, length) != checksum;
    *upload_id = cursor_u64(body);
    return !reader->is_damaged;
}

void segment_close(struct segment_reader *reader) {
    if (reader->mapping.length)
        munmap((void *)reader->mapping.data, reader->mapping.length);
}
