// Finds the code in which the walker is to look for Python frames.
#include "base/map.h"
#include "base/memory.h"
#include "object/object.h"
#include "runtime/python/layout.h"
#include "walk/process.h"

#include <string.h>

enum {
    MAX_LOOP_SIZE = 1 << 20,
    BRANCH_SIZE = 6, // 0f 8x and a 32-bit distance
    MIN_BRANCHES = 4,
};

static const char loop_name[] = "_PyEval_EvalFrameDefault";

struct range_list {
    struct walk_process *walk;
    uint64_t bias;
};

// One range is kept free for the whole address space.
static bool add_function(void *context, const struct object_symbol *function) {
    struct range_list *list = context;
    struct walk_process *walk = list->walk;
    struct walk_range range = {list->bias + function->address, list->bias + function->address + function->size};
    for (uint32_t i = 0; i < walk->range_count; i++) {
        if (walk->ranges[i].start == range.start)
            return true;
    }
    if (function->is_function && walk->range_count < WALK_MAX_RANGES - 1)
        walk->ranges[walk->range_count++] = range;
    return true;
}

// Compilers move a function's unlikely paths into a part of their own, which a stripped file does not name. It is
// the code that many of the function's conditional branches lead to.
static void add_cold_parts(struct object *object, const struct object_symbol *loop, struct range_list *list) {
    size_t size = MIN(loop->size, MAX_LOOP_SIZE);
    AUTO_FREE uint8_t *code = xmalloc(size + 1);
    if (!object_read(object, loop->address, code, size))
        return;
    struct map branches = {0};
    for (size_t at = 0; at + BRANCH_SIZE <= size; at++) {
        if (code[at] != 0x0f || (code[at + 1] & 0xf0) != 0x80)
            continue;
        int32_t distance;
        memcpy(&distance, code + at + 2, sizeof distance);
        uint64_t target = loop->address + at + BRANCH_SIZE + (uint64_t)(int64_t)distance;
        struct object_symbol part;
        if (target - loop->address >= size && object_function_at(object, target, &part) && part.address != target &&
            ++*map_insert(&branches, part.address, NULL) == MIN_BRANCHES) {
            part.is_function = true;
            add_function(list, &part);
        }
    }
    map_free(&branches);
}

void python_describe_walk(const struct python_image *image, struct walk_process *walk) {
    walk->runtime = WALK_RUNTIME_PYTHON;
    walk->layout.python = image->offsets.walk;
    walk->range_count = 0;
    struct range_list list = {walk, image->bias};
    struct object_symbol loop;
    if (image->offsets.walk.scheme != PYTHON_FRAME_PER_CALL) {
        const struct object_info *info = object_info(image->object);
        const struct object_segment *last = &info->segments[info->segment_count - 1];
        walk->ranges[walk->range_count++] = (struct walk_range){image->bias + info->segments[0].address,
                                                                image->bias + last->address + last->memory_size};
    } else if (object_find_export(image->object, loop_name, &loop)) {
        add_function(&list, &loop);
        object_each_symbol(image->object, loop_name, add_function, &list);
        add_cold_parts(image->object, &loop, &list);
    }
    walk->ranges[walk->range_count++] = (struct walk_range){0, UINT64_MAX};
}
