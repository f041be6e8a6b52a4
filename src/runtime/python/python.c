// CPython 3.8 to 3.15. walk/python.h says how its stacks are laid out.
#include "base/str.h"
#include "base/units.h"
#include "object/object.h"
#include "runtime/python/codes.h"
#include "runtime/python/gc.h"
#include "runtime/python/threads.h"
#include "runtime/python/waits.h"

#include <stdio.h>

enum {
    MAX_SLOT_SEARCHES = 50
};

// Code cannot be named once it has been freed or the process has gone. That is the fate of most of what imports run,
// and of all of a short script, so a launched interpreter's samples are read promptly at first.
#define EAGER_NS (250 * MILLISECOND)

struct python {
    struct python_image image;
    struct python_codes codes;
    struct python_threads threads;
    struct python_gc gc;
    struct walk_range nameless_collector;
    unsigned slot_searches;
    int64_t eager_until_ns;
};

static enum attach_result attach(struct vm *vm, const struct vm *parent) {
    struct python python = {0};
    const struct python *inherited = parent ? parent->state : NULL;
    if (inherited) {
        python.image = inherited->image;
        python.image.process = vm->process;
        python.nameless_collector = inherited->nameless_collector;
    } else {
        enum python_support support = python_find_image(vm->process, &python.image);
        if (support == PYTHON_ABSENT)
            return ATTACH_ABSENT;
        if (support == PYTHON_UNSUPPORTED) {
            runtime_warn(vm->recording,
                         "CPython %s is not supported, so its stacks have native frames only; wick knows 3.8 to 3.15",
                         python.image.version.text);
            return ATTACH_UNSUPPORTED;
        }
        python_describe_walk(&python.image, vm->process->walk);
        python.nameless_collector = python_gc_find_collector(&python.image);
        python.gc.has_counters = vm->process->launched;
        python.eager_until_ns = clock_ns(CLOCK_MONOTONIC) + EAGER_NS;
        vm->is_eager = vm->process->launched;
    }
    object_hold(python.image.object);
    snprintf(vm->description, sizeof vm->description, "CPython %s", python.image.version.text);
    vm->state = memcpy(xmalloc(sizeof python), &python, sizeof python);
    return ATTACH_DONE;
}

static bool refresh(struct vm *vm) {
    struct python *python = vm->state;
    struct python_layout *layout = &vm->process->walk->layout.python;
    if (vm->is_eager)
        vm->is_eager = clock_ns(CLOCK_MONOTONIC) < python->eager_until_ns;
    else if (python->slot_searches++ >= MAX_SLOT_SEARCHES)
        return false;
    return python_learn_thread_slots(&python->image, layout);
}

static bool name_frame(struct vm *vm, const struct walk_frame *frames, size_t count, uint64_t time_ns,
                       struct frame_names *names) {
    struct python *python = vm->state;
    if (frames->type == WALK_FRAME_PYTHON) {
        python_name_frame(&python->codes, &python->image, frames, count, time_ns, names);
        return true;
    }
    uint64_t address = walk_frame_code_address(frames);
    if (frames->type != WALK_FRAME_NATIVE || address < python->nameless_collector.start ||
        address >= python->nameless_collector.end)
        return false;
    names->count = 1;
    names->lifetime = NAME_FOR_GOOD;
    names->frames[0] =
        (struct named_frame){.function = python->image.version.minor >= 10 ? "gc_collect_main" : "collect",
                             .module = object_info(python->image.object)->name,
                             .kind = FRAME_NATIVE,
                             .role = ROLE_GC};
    return true;
}

// A static function's symbol may have a suffix such as .lto_priv.0.
static bool is_collector(const char *function) {
    static const char *const collectors[] = {
        "collect",          "collect_with_callback", "gc_collect_main", "gc_collect_with_callback",
        "gc_collect_young", "gc_collect_increment",  "gc_collect_full", "_PyGC_Collect"};
    struct str rest = str_from(function);
    struct str name = str_take_until(&rest, '.');
    for (size_t i = 0; i < ARRAY_SIZE(collectors); i++) {
        if (str_is(name, collectors[i]))
            return true;
    }
    return false;
}

static void classify_native(struct vm *vm, const struct mapping *mapping, struct frame_names *names) {
    const struct python *python = vm->state;
    if (mapping->object != python->image.object || names->count == 0)
        return;
    // A tail-calling build makes a function of each instruction. They are the evaluation loop too.
    if (str_starts_with(str_from(names->frames[names->count - 1].function), "_TAIL_CALL_"))
        names->count = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (is_collector(names->frames[i].function))
            names->frames[i].role = ROLE_GC;
    }
}

static enum wait_class classify_wait(struct vm *vm, const struct named_frame *frames, size_t count) {
    const struct python *python = vm->state;
    return python_classify_wait(object_info(python->image.object)->name, frames, count);
}

static bool thread_name(struct vm *vm, pid_t tid, pid_t inner_tid, char *name, size_t size) {
    (void)tid;
    struct python *python = vm->state;
    return python_thread_name(&python->threads, &python->image, inner_tid, name, size);
}

static size_t list_probes(struct vm *vm, struct probe *probes, size_t capacity) {
    struct python *python = vm->state;
    return vm->recording->wants_events ? python_gc_list_probes(&python->gc, &python->image, probes, capacity) : 0;
}

static void probe_hit(struct vm *vm, const struct probe_hit *hit) {
    python_gc_probe_hit(&((struct python *)vm->state)->gc, vm, hit);
}

static void poll_vm(struct vm *vm) {
    struct python *python = vm->state;
    if (vm->recording->wants_events)
        python_gc_poll(&python->gc, vm, &python->image);
}

static void finish(struct vm *vm) {
    poll_vm(vm);
    python_gc_free(&((struct python *)vm->state)->gc);
}

static void detach(struct vm *vm) {
    struct python *python = TAKE(vm->state);
    python_gc_free(&python->gc);
    python_codes_free(&python->codes);
    python_threads_free(&python->threads);
    object_release(python->image.object);
    free(python);
}

const struct runtime runtime_python = {
    .name = "python",
    .attach = attach,
    .refresh = refresh,
    .name_frame = name_frame,
    .classify_native = classify_native,
    .classify_wait = classify_wait,
    .thread_name = thread_name,
    .list_probes = list_probes,
    .probe_hit = probe_hit,
    .poll = poll_vm,
    .finish = finish,
    .detach = detach,
};
