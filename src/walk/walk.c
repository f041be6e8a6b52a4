#include "walk/walk.h"

#include "walk/driver.h"

WALK_INLINE bool walk_read(struct walk *walk, uint64_t address, void *buffer, uint32_t size) {
    return walk->source->read(walk->source->context, address, buffer, size);
}

WALK_FUNCTION int walk_find_code(struct walk *walk, uint64_t address, struct walk_code *code) {
    *code = (struct walk_code){0};
    walk->source->find_code(walk->source->context, address, code);
    return (int)code->kind;
}

WALK_INLINE void walk_locate(struct walk *walk) {
    walk_find_code(walk, walk->pc - walk->is_return, &walk->code);
}

enum walk_end walk_stack(const struct walk_request *request, struct walk_frame *frames, size_t capacity,
                         size_t *frame_count) {
    struct walk walk;
    walk.source = &request->source;
    walk.registers = request->registers;
    walk.process = request->process ? *request->process : (struct walk_process){0};
    walk.tid = request->tid;
    walk.is_late = request->is_late;

    walk_begin(&walk);
    for (int step = 0; step < WALK_MAX_ADVANCES && walk_advance(&walk); step++)
        continue;
    walk_finish(&walk);

    *frame_count = walk.frame_count < capacity ? walk.frame_count : capacity;
    for (size_t i = 0; i < *frame_count; i++)
        frames[i] = walk.frames[i];
    return walk.frame_count > capacity ? WALK_END_TOO_DEEP : (enum walk_end)walk.end;
}

struct unwind_rule unwind_rows_find(const struct unwind_row *rows, size_t row_count, uint64_t pc) {
    size_t low = 0;
    size_t high = row_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (rows[middle].pc <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? rows[low - 1].rule : (struct unwind_rule){0};
}

const char *walk_end_name(enum walk_end end) {
    static const char *const names[WALK_END_COUNT] = {
        [WALK_END_COMPLETE] = "complete",
        [WALK_END_TOO_DEEP] = "too deep",
        [WALK_END_UNKNOWN_CODE] = "unknown code",
        [WALK_END_NO_UNWIND_INFO] = "no unwind information",
        [WALK_END_UNSUPPORTED_RULE] = "unsupported unwind rule",
        [WALK_END_UNREADABLE] = "unreadable stack",
        [WALK_END_BAD_FRAME] = "bad frame",
        [WALK_END_NO_FRAME_POINTER] = "no frame pointer",
        [WALK_END_RUNTIME_STATE] = "inconsistent runtime state",
        [WALK_END_RUNTIME_FRAME] = "unknown runtime frame",
    };
    return (unsigned)end < WALK_END_COUNT ? names[end] : "unknown reason";
}
