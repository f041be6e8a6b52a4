// The bytes of a snapshot. Structures are kept as they lie in memory, each after its size, so a snapshot has to be
// saved again when its own runtime's layout structure changes.
#include "base/cursor.h"
#include "base/file.h"
#include "base/vector.h"
#include "codec/compress.h"
#include "engine/replay/snapshot.h"

#include <sys/stat.h>

enum {
    MAX_SNAPSHOT_SIZE = 64 << 20
};

static size_t layout_size(const struct walk_process *process) {
    switch (process->runtime) {
    case WALK_RUNTIME_PYTHON:
        return sizeof process->layout.python;
    case WALK_RUNTIME_V8:
        return sizeof process->layout.v8;
    case WALK_RUNTIME_HOTSPOT:
        return sizeof process->layout.hotspot;
    default:
        return 0;
    }
}

// Zeros at the end are left out, so that a structure that is not in use, or has only grown, still reads.
static void add_structure(struct buffer *out, const void *bytes, size_t size) {
    while (size > 0 && ((const char *)bytes)[size - 1] == 0)
        size--;
    buffer_add_varint(out, size);
    buffer_add_bytes(out, bytes, size);
}

static void take_structure(struct cursor *in, void *bytes, size_t size) {
    struct str saved = cursor_bytes(in, cursor_varint(in));
    if (saved.length > size)
        cursor_fail(in);
    else
        memcpy(bytes, saved.data, saved.length);
}

static int compare_keys(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void add_map(struct buffer *out, const struct map *map) {
    AUTO_VECTOR u64_vector keys = {0};
    MAP_FOR_EACH(entry, map)
        vector_push(&keys, entry->key);
    vector_sort(&keys, compare_keys);
    buffer_add_varint(out, keys.count);
    uint64_t previous = 0;
    VECTOR_FOR_EACH(key, &keys) {
        buffer_add_varint(out, *key - previous);
        buffer_add_number(out, map_get(map, *key), sizeof(uint64_t));
        previous = *key;
    }
}

static void take_map(struct cursor *in, struct map *map) {
    uint64_t key = 0;
    for (uint64_t left = cursor_varint(in); left > 0 && !in->failed; left--) {
        key += cursor_varint(in);
        map_put(map, key, cursor_u64(in));
    }
}

void snapshot_encode(const struct snapshot *snapshot, struct buffer *out) {
    const struct walk_process *process = &snapshot->process;
    buffer_add_varint(out, snapshot->tid);
    buffer_add_varint(out, process->runtime);
    buffer_add_varint(out, process->range_count);
    add_structure(out, &snapshot->registers, sizeof snapshot->registers);
    add_structure(out, process->ranges, sizeof process->ranges);
    add_structure(out, &process->layout, layout_size(process));
    add_structure(out, &process->go, sizeof process->go);
    add_map(out, &snapshot->rules);
    add_map(out, &snapshot->kinds);
    add_map(out, &snapshot->words);
}

struct error *snapshot_decode(struct str bytes, struct snapshot *snapshot) {
    struct cursor in = cursor_over(bytes.data, bytes.length);
    struct walk_process *process = &snapshot->process;
    memset(snapshot, 0, sizeof *snapshot);
    snapshot->tid = (uint32_t)cursor_varint(&in);
    process->runtime = (uint32_t)cursor_varint(&in);
    process->range_count = (uint32_t)cursor_varint(&in);
    take_structure(&in, &snapshot->registers, sizeof snapshot->registers);
    take_structure(&in, process->ranges, sizeof process->ranges);
    take_structure(&in, &process->layout, layout_size(process));
    take_structure(&in, &process->go, sizeof process->go);
    take_map(&in, &snapshot->rules);
    take_map(&in, &snapshot->kinds);
    take_map(&in, &snapshot->words);
    if (!in.failed)
        return NULL;
    snapshot_free(snapshot);
    return error_new("the snapshot is damaged, or older than the walker's structures; run scripts/save-snapshots");
}

struct error *snapshot_save(const struct snapshot *snapshot, const char *path) {
    const int best_compression = 19;
    AUTO_BUFFER struct buffer plain = {0};
    AUTO_BUFFER struct buffer packed = {0};
    snapshot_encode(snapshot, &plain);
    buffer_add_number(&packed, plain.length, sizeof(uint32_t));
    zstd_compress(buffer_str(&plain), best_compression, &packed);
    struct output_file file;
    TRY(output_file_open(&file, path, DEFFILEMODE));
    buffer_add_str(&file.out, buffer_str(&packed));
    return output_file_close(&file, NULL);
}

struct error *snapshot_load(const char *path, struct snapshot *snapshot) {
    AUTO_BUFFER struct buffer packed = {0};
    AUTO_BUFFER struct buffer plain = {0};
    TRY(read_file(path, MAX_SNAPSHOT_SIZE, &packed));
    struct cursor in = cursor_over(packed.data, packed.length);
    uint32_t size = cursor_u32(&in);
    if (in.failed || size > MAX_SNAPSHOT_SIZE)
        return error_new("%s is not a snapshot", path);
    TRY(error_wrap(zstd_decompress_exactly(cursor_bytes(&in, cursor_left(&in)), size, &plain), "%s", path));
    return error_wrap(snapshot_decode(buffer_str(&plain), snapshot), "%s", path);
}
