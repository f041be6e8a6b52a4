// Go. Its frames are walked and named from the file alone, so what is left for here is events and allocations.
#include "object/object.h"
#include "runtime/go/allocations.h"
#include "runtime/go/collections.h"
#include "walk/process.h"

#include <stdio.h>

// The releases whose runtime structures are known.
enum {
    OLDEST_MINOR = 18,
    NEWEST_MINOR = 26
};

struct go_vm {
    struct go_collections collections;
    struct go_allocations allocations;
};

static struct error *prepare_launch(struct runtime_recording *recording, struct launch_plan *plan) {
    // From Go 1.23; older releases ignore it, and keep 32 frames.
    if (kinds_have(recording->kinds, KIND_ALLOC))
        launch_plan_prepend_env(plan, "GODEBUG", "profstackdepth=1024", ',');
    return NULL;
}

static const struct mapping *find_go(const struct process *process) {
    for (size_t i = 0; i < process->mapping_count; i++) {
        if (process->mappings[i].object && object_info(process->mappings[i].object)->go_version[0])
            return &process->mappings[i];
    }
    return NULL;
}

static bool is_known_release(struct str version) {
    size_t digits = 0;
    uint64_t minor = 0;
    if (!str_take_prefix(&version, "go1."))
        return false;
    while (digits < version.length && is_digit(version.data[digits]))
        digits++;
    return str_to_u64(str_head(version, digits), &minor) && minor >= OLDEST_MINOR && minor <= NEWEST_MINOR;
}

// In a library, the loader writes where the current g is into a slot. Returns false until it has.
static bool find_g(struct process *process, const struct mapping *mapping) {
    struct object_symbol slot;
    int64_t offset = 0;
    if (!object_find_symbol(mapping->object, "runtime.tlsg@got", &slot))
        return true;
    process_read(process, slot.address + mapping->bias, &offset, sizeof(offset));
    process->walk->go.g_offset = (int32_t)offset;
    return offset != 0;
}

static void start_feeds(struct vm *vm, const struct mapping *mapping) {
    struct go_vm *go = vm->state = xcalloc(1, sizeof(*go));
    const struct runtime_recording *recording = vm->recording;
    struct object_symbol pauses;
    if (recording->wants_events && object_find_symbol(mapping->object, "runtime.memstats.pause_ns", &pauses))
        go->collections.address = pauses.address + mapping->bias;
    if (!vm->process->launched)
        go_collections_skip(vm->process, &go->collections);
    if (kinds_have(recording->kinds, KIND_ALLOC)) {
        // What is allocated after the last look is lost with the process.
        vm->is_eager = go_allocations_start(vm, mapping, &go->allocations);
        if (!vm->is_eager && process_live_thread(vm->process))
            runtime_warn(recording, "%s: cannot reach the memory profile of %s, so its allocations are missing",
                         vm->process->name, vm->description);
    }
    if (kinds_have(recording->kinds, KIND_HEAP))
        runtime_warn(recording, "`heap` does not cover Go's own heap; use `alloc`, or give wick a profile from "
                                "runtime/pprof");
}

static enum attach_result attach(struct vm *vm, const struct vm *parent) {
    const struct mapping *mapping = find_go(vm->process);
    // Go forks only to call exec, and until then the child shares its parent's memory.
    if (!mapping || parent)
        return ATTACH_ABSENT;
    struct str version = str_from(object_info(mapping->object)->go_version);
    struct str number = str_skip(version, strlen("go"));
    snprintf(vm->description, sizeof(vm->description), "Go %.*s", STR_ARG(number));
    if (!find_g(vm->process, mapping))
        return ATTACH_RETRY;
    if (is_known_release(version))
        start_feeds(vm, mapping);
    else
        runtime_warn(vm->recording, "%s is not one of Go 1.%d to 1.%d, so it gives no `gc` events or allocations",
                     number.length ? vm->description : "this release of Go", OLDEST_MINOR, NEWEST_MINOR);
    return ATTACH_DONE;
}

static void classify_native(struct vm *vm, const struct mapping *mapping, struct frame_names *names) {
    static const char *const collector[] = {"runtime.gcBgMarkWorker", "runtime.gcAssistAlloc", "runtime.gcStart",
                                            "runtime.gcMarkDone",     "runtime.bgsweep",       "runtime.bgscavenge",
                                            "runtime.gcDrain",        "runtime.sweepone"};
    (void)vm;
    (void)mapping;
    for (struct named_frame *frame = names->frames; frame < names->frames + names->count; frame++) {
        for (size_t i = 0; frame->kind == FRAME_GO && i < ARRAY_SIZE(collector); i++) {
            if (str_starts_with(str_from(frame->function), collector[i]))
                frame->role = ROLE_GC;
        }
    }
}

static void poll_vm(struct vm *vm) {
    struct go_vm *go = vm->state;
    if (!go || vm->process->exited)
        return;
    go_collections_poll(vm, &go->collections);
    go_allocations_poll(vm, &go->allocations);
}

static void finish(struct vm *vm) {
    struct go_vm *go = vm->state;
    if (!go)
        return;
    if (!vm->process->exited)
        go_collections_poll(vm, &go->collections);
    go->collections.address = 0;
    go_allocations_finish(vm, &go->allocations);
}

static void detach(struct vm *vm) {
    finish(vm);
    free(vm->state);
}

const struct runtime runtime_go = {
    .name = "Go",
    .shares_process = true,
    .prepare_launch = prepare_launch,
    .attach = attach,
    .classify_native = classify_native,
    .poll = poll_vm,
    .finish = finish,
    .detach = detach,
};
