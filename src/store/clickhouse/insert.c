#include "store/clickhouse/insert.h"

#include "base/hash.h"

enum {
    MOST_REMEMBERED = 1500000
};

struct batch {
    struct map *written;
    struct buffer frames, stacks, samples;
    const struct upload *upload; // the one at hand
    u32_vector path;
};

static void batch_free(struct batch *batch) {
    buffer_free(&batch->frames);
    buffer_free(&batch->stacks);
    buffer_free(&batch->samples);
    vector_free(&batch->path);
}

static bool is_first_write(struct batch *batch, uint64_t key) {
    bool added = false;
    map_insert(batch->written, key, &added);
    return added;
}

#define FRAME_COLUMNS "day, id, name, file, module, line, kind, role, tier, flags, mark"

static void add_frame(struct batch *batch, int64_t time, frame_id id) {
    if (!is_first_write(batch, hash_combine(batch->upload->frame_hashes.items[id], (uint64_t)(time / DAY))))
        return;
    const struct frame *frame = &batch->upload->profile->frames.items[id];
    struct buffer *out = &batch->frames;
    row_add_day(out, time);
    row_add_u64(out, batch->upload->frame_hashes.items[id]);
    row_add_string(out, profile_string(batch->upload->profile, frame->name));
    row_add_string(out, profile_string(batch->upload->profile, frame->file));
    row_add_string(out, profile_string(batch->upload->profile, frame->module));
    buffer_add_number(out, frame->line, sizeof(uint32_t));
    const uint8_t traits[] = {frame->kind, frame->role, frame->tier, frame->flags};
    buffer_add_bytes(out, traits, sizeof(traits));
    buffer_add_number(out, frame->mark, sizeof(uint32_t));
}

#define STACK_COLUMNS "day, service, id, frames"

static void add_stack(struct batch *batch, int64_t time, struct str service, stack_id id) {
    uint64_t hash = batch->upload->stack_hashes.items[id];
    if (!is_first_write(batch, hash_bytes_seeded(service.data, service.length, hash + (uint64_t)(time / DAY))))
        return;
    profile_stack_frames(batch->upload->profile, id, &batch->path);
    row_add_day(&batch->stacks, time);
    row_add_string(&batch->stacks, service);
    row_add_u64(&batch->stacks, hash);
    buffer_add_varint(&batch->stacks, batch->path.count);
    while (batch->path.count) { // root first
        frame_id frame = vector_pop(&batch->path);
        add_frame(batch, time, frame);
        row_add_u64(&batch->stacks, batch->upload->frame_hashes.items[frame]);
    }
}

struct named_label {
    struct str key, value;
};

static int compare_keys(const void *left, const void *right) {
    return str_compare(((const struct named_label *)left)->key, ((const struct named_label *)right)->key);
}

// The keys, the values, and a hash of both.
static void add_labels(const struct profile *profile, labels_id set, struct buffer *out) {
    size_t count = 0;
    const struct label *labels = profile_labels(profile, set, &count);
    AUTO_VECTOR VECTOR(struct named_label) sorted = {0};
    for (size_t i = 0; i < count; i++)
        vector_push(&sorted, (struct named_label){profile_string(profile, labels[i].key),
                                                  profile_string(profile, labels[i].value)});
    vector_sort(&sorted, compare_keys);
    size_t start = out->length;
    buffer_add_varint(out, count);
    VECTOR_FOR_EACH(label, &sorted)
        row_add_string(out, label->key);
    buffer_add_varint(out, count);
    VECTOR_FOR_EACH(label, &sorted)
        row_add_string(out, label->value);
    row_add_u64(out, hash_bytes(out->data + start, out->length - start));
}

struct stored_entry {
    uint64_t columns[4]; // stacks, counts, extra_weights, bytes
};

// Common stacks come first and in a steady order, so that one row's arrays compress against the last one's.
static int compare_entries(const void *left, const void *right) {
    const uint64_t *a = ((const struct stored_entry *)left)->columns;
    const uint64_t *b = ((const struct stored_entry *)right)->columns;
    return a[1] != b[1] ? COMPARE(b[1], a[1]) : COMPARE(a[0], b[0]);
}

static void add_entries(struct batch *batch, const struct upload_row *row, struct str service) {
    AUTO_FREE struct stored_entry *entries = xcalloc(row->entry_count, sizeof(*entries));
    for (size_t i = 0; i < row->entry_count; i++) {
        const struct upload_entry *entry = &batch->upload->entries.items[row->first_entry + i];
        add_stack(batch, row->time, service, entry->stack);
        entries[i] = (struct stored_entry){{batch->upload->stack_hashes.items[entry->stack], entry->sums.count,
                                            upload_extra_weight(row, entry), entry->sums.bytes}};
    }
    qsort(entries, row->entry_count, sizeof(*entries), compare_entries);
    for (size_t column = 0; column < ARRAY_SIZE(entries->columns); column++) {
        buffer_add_varint(&batch->samples, row->entry_count);
        for (size_t i = 0; i < row->entry_count; i++)
            row_add_u64(&batch->samples, entries[i].columns[column]);
    }
}

#define SAMPLE_COLUMNS                                                                                                \
    "day, kind, unit, service, label_keys, label_values, series, time, duration, upload, total_count, total_weight, " \
    "total_bytes, period, stacks, counts, extra_weights, bytes"

static void add_row(struct batch *batch, const struct upload_row *row) {
    const struct upload *upload = batch->upload;
    const struct profile *profile = upload->profile;
    struct buffer *out = &batch->samples;
    struct str service = str_from(profile_label_text(profile, row->labels, "service"));
    row_add_day(out, row->time);
    row_add_string(out, profile_string(profile, profile->kinds.items[row->kind].name));
    row_add_string(out, profile_string(profile, profile->kinds.items[row->kind].unit));
    row_add_string(out, service);
    add_labels(profile, row->labels, out);
    const uint64_t numbers[] = {(uint64_t)row->time, (uint64_t)row->duration, upload->id, row->sums.count,
                                row->sums.weight,    row->sums.bytes,         row->period};
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        row_add_u64(out, numbers[i]);
    add_entries(batch, row, service);
}

// In this order, a sample that can be seen always has its stack, and a stack its frames.
static struct error *insert_all(struct clickhouse *clickhouse, const struct batch *batch) {
    TRY(clickhouse_insert(clickhouse, "frames", FRAME_COLUMNS, buffer_str(&batch->frames)));
    TRY(clickhouse_insert(clickhouse, "stacks", STACK_COLUMNS, buffer_str(&batch->stacks)));
    return clickhouse_insert(clickhouse, "samples", SAMPLE_COLUMNS, buffer_str(&batch->samples));
}

struct error *clickhouse_put(struct clickhouse *clickhouse, struct map *written, const struct upload *const *uploads,
                             size_t count) {
    if (written->count > MOST_REMEMBERED)
        map_clear(written);
    CLEANUP(batch_free) struct batch batch = {.written = written};
    for (size_t i = 0; i < count; i++) {
        batch.upload = uploads[i];
        VECTOR_FOR_EACH(row, &uploads[i]->rows)
            add_row(&batch, row);
    }
    struct error *error = insert_all(clickhouse, &batch);
    // Some of what is remembered was never written, and the tables may even have been replaced.
    if (error)
        map_clear(written);
    return error;
}
