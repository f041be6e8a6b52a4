// Node.js: finds V8 in a process. All that the walker needs is in V8's file, so the process need not have started.
#include "runtime/v8/folder.h"
#include "runtime/v8/vm.h"
#include "walk/process.h"

#include <stdio.h>

enum {
    // A program that keeps making code must not make wick grow without end.
    MOST_REMEMBERED_BYTES = 32 << 20,
    MOST_REMEMBERED_NAMES = 1 << 18,
};

// V8 may map its builtins a second time, with another bias. Those copies start in mid-file.
static const struct mapping *find_v8(const struct process *process, struct v8_build *build) {
    const struct mapping *found = NULL;
    for (size_t i = 0; i < process->mapping_count; i++) {
        const struct mapping *mapping = &process->mappings[i];
        if (found ? mapping->object == found->object && mapping->file_offset < found->file_offset
                  : mapping->object && v8_build_identify(mapping->object, build))
            found = mapping;
    }
    return found;
}

static void warn_of_limits(const struct vm *vm, const struct v8_build *build) {
    bool wants_alloc = kinds_have(vm->recording->kinds, KIND_ALLOC);
    bool wants_heap = kinds_have(vm->recording->kinds, KIND_HEAP);
    if (!build->version)
        runtime_warn(vm->recording,
                     "%s is not supported, so its stacks show only native frames; wick knows the usual "
                     "builds of Node.js 20, 22, 24 and 26",
                     build->description);
    if ((wants_alloc || wants_heap) && !vm->process->launched)
        runtime_warn(vm->recording,
                     "JavaScript's allocations cannot be had by attaching; launch it instead: "
                     "wick record -e %s -- node ...",
                     wants_alloc ? "alloc" : "heap");
    else if (wants_alloc && wants_heap)
        runtime_warn(vm->recording, "V8 samples either all allocations or the live ones, so `heap` leaves JavaScript "
                                    "out; record it without `alloc`");
}

static enum attach_result v8_attach(struct vm *vm, const struct vm *parent) {
    struct v8_build build;
    const struct mapping *mapping = find_v8(vm->process, &build);
    if (!mapping)
        return ATTACH_ABSENT;
    struct v8_vm *v8 = xcalloc(1, sizeof(*v8));
    *v8 = (struct v8_vm){.build = build, .object = object_hold(mapping->object), .bias = mapping->bias};
    v8->functions.heap = (struct v8_heap){.process = vm->process, .version = build.version, .types = build.types};
    v8->is_fork = parent != NULL;
    vm->state = v8;
    warn_of_limits(vm, &build);
    snprintf(vm->description, sizeof(vm->description), "%s", build.description);
    // Even an unknown V8 keeps frame pointers, which lead through its code to the native frames beyond.
    vm->process->walk->runtime = WALK_RUNTIME_V8;
    vm->process->walk->layout.v8 = build.walk;
    struct v8_folder *folder = vm->recording->shared;
    if (folder && vm->process->launched)
        vector_push(&folder->users, vm->process->pid);
    return ATTACH_DONE;
}

static void v8_poll(struct vm *vm) {
    struct v8_vm *v8 = vm->state;
    if (v8->functions.bytes > MOST_REMEMBERED_BYTES)
        v8_functions_clear(&v8->functions);
    if (v8->names_given > MOST_REMEMBERED_NAMES) {
        v8->names_given = 0;
        runtime_forget_names(vm);
    }
}

static void v8_finish(struct vm *vm) {
    v8_folder_poll(vm->recording);
}

static void v8_detach(struct vm *vm) {
    struct v8_vm *v8 = vm->state;
    v8_functions_free(&v8->functions);
    VECTOR_FOR_EACH(reason, &v8->deopt_reasons)
        free(*reason);
    vector_free(&v8->deopt_reasons);
    map_free(&v8->gc_start);
    buffer_free(&v8->name);
    object_release(v8->object);
    free(v8);
}

const struct runtime runtime_v8 = {
    .name = "v8",
    .prepare_launch = v8_prepare_launch,
    .attach = v8_attach,
    .name_frame = v8_name_frame,
    .classify_native = v8_classify_native,
    .list_probes = v8_list_probes,
    .probe_hit = v8_probe_hit,
    .poll = v8_poll,
    .finish = v8_finish,
    .detach = v8_detach,
    .poll_recording = v8_folder_poll,
    .end_recording = v8_folder_close,
};
