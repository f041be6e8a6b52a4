// Takes snapshots and replays them.
#include "base/memory.h"
#include "engine/replay/snapshot.h"

#include <inttypes.h>

enum {
    WORD = 8,
    USER_ADDRESS_BITS = 47,
};

_Static_assert(sizeof(struct unwind_rule) == sizeof(uint64_t), "a rule is kept as one word");

struct recording {
    struct snapshot *snapshot;
    const struct walk_source *live;
};

static bool read_and_keep(void *context, uint64_t address, void *buffer, size_t size) {
    struct recording *recording = context;
    if (!recording->live->read(recording->live->context, address, buffer, size))
        return false;
    for (uint64_t at = address / WORD * WORD; at < address + size; at += WORD) {
        uint64_t word;
        if (!map_find(&recording->snapshot->words, at) &&
            recording->live->read(recording->live->context, at, &word, WORD))
            map_put(&recording->snapshot->words, at, word);
    }
    return true;
}

static void find_code_and_keep(void *context, uint64_t address, struct walk_code *code) {
    struct recording *recording = context;
    recording->live->find_code(recording->live->context, address, code);
    memcpy(map_insert(&recording->snapshot->rules, address, NULL), &code->rule, sizeof code->rule);
    map_put(&recording->snapshot->kinds, address, code->kind);
}

static bool read_saved(void *context, uint64_t address, void *buffer, size_t size) {
    const struct snapshot *snapshot = context;
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % WORD;
        size_t length = MIN(size - done, WORD - offset);
        const uint64_t *word = map_find(&snapshot->words, address + done - offset);
        if (!word)
            return false;
        memcpy((char *)buffer + done, (const char *)word + offset, length);
        done += length;
    }
    return true;
}

static void find_saved_code(void *context, uint64_t address, struct walk_code *code) {
    const struct snapshot *snapshot = context;
    uint64_t rule = map_get(&snapshot->rules, address);
    memcpy(&code->rule, &rule, sizeof rule);
    code->kind = (uint32_t)map_get(&snapshot->kinds, address);
}

static void walk_from(const struct snapshot *snapshot, struct walk_source source, struct replay *replay) {
    struct walk_request request = {source, &snapshot->process, snapshot->registers, snapshot->tid};
    replay->end = walk_stack(&request, replay->frames, WALK_MAX_FRAMES, &replay->frame_count);
}

void snapshot_replay(const struct snapshot *snapshot, struct replay *replay) {
    walk_from(snapshot, (struct walk_source){(void *)snapshot, read_saved, find_saved_code}, replay);
}

static void zero_needless_text(struct snapshot *snapshot, const struct replay *expected) {
    AUTO_FREE struct replay *trial = xmalloc(sizeof *trial);
    MAP_FOR_EACH(entry, &snapshot->words) {
        uint64_t word = entry->value;
        if (word >> USER_ADDRESS_BITS == 0)
            continue;
        entry->value = 0;
        snapshot_replay(snapshot, trial);
        if (trial->end != expected->end || trial->frame_count != expected->frame_count ||
            memcmp(trial->frames, expected->frames, trial->frame_count * sizeof trial->frames[0]) != 0)
            entry->value = word;
    }
}

void snapshot_take(struct snapshot *snapshot, const struct walk_request *request) {
    *snapshot = (struct snapshot){.registers = request->registers, .tid = request->tid};
    if (request->process)
        snapshot->process = *request->process;
    AUTO_FREE struct replay *result = xmalloc(sizeof *result);
    struct recording recording = {snapshot, &request->source};
    walk_from(snapshot, (struct walk_source){&recording, read_and_keep, find_code_and_keep}, result);
    zero_needless_text(snapshot, result);
}

void snapshot_free(struct snapshot *snapshot) {
    map_free(&snapshot->words);
    map_free(&snapshot->rules);
    map_free(&snapshot->kinds);
}

void snapshot_describe_frame(const struct walk_frame *frame, struct buffer *out) {
    static const char *const types[] = {[WALK_FRAME_NATIVE] = "native",
                                        [WALK_FRAME_JIT] = "jit",
                                        [WALK_FRAME_PYTHON] = "python",
                                        [WALK_FRAME_V8] = "v8",
                                        [WALK_FRAME_HOTSPOT] = "hotspot"};
    buffer_printf(out, "%s %" PRIx64 " %" PRIx64 " %x %x %u",
                  frame->type < ARRAY_SIZE(types) ? types[frame->type] : "other", frame->address, frame->detail,
                  frame->extra, frame->variant, frame->is_return);
}
