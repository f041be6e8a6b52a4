// HotSpot, the JVM of OpenJDK, as a runtime.
#include "base/units.h"
#include "object/object.h"
#include "runtime/hotspot/classify.h"
#include "runtime/hotspot/frames.h"
#include "runtime/hotspot/launch.h"
#include "runtime/hotspot/layout.h"
#include "runtime/hotspot/methods.h"
#include "runtime/hotspot/nmethods.h"
#include "runtime/hotspot/pause_counters.h"
#include "runtime/hotspot/probes.h"
#include "runtime/hotspot/threads.h"

#include <stdio.h>
#include <sys/uio.h>

// A method that is first sampled just before the JVM ends cannot be named. That would be much of a short run, so a
// launched JVM's samples are read promptly at first.
#define EAGER_NS (3 * SECOND)

static struct jvm *find_jvm(const struct process *process) {
    for (size_t i = 0; i < process->mapping_count; i++) {
        const struct mapping *mapping = &process->mappings[i];
        struct object_symbol symbol;
        if (!mapping->object || !object_find_export(mapping->object, "gHotSpotVMStructs", &symbol))
            continue;
        struct jvm *jvm = xcalloc(1, sizeof *jvm);
        jvm->process = process;
        jvm->library = object_hold(mapping->object);
        jvm->bias = mapping->bias;
        return jvm;
    }
    return NULL;
}

// The tables are filled in while libjvm loads. They are surely whole once the VM has generated its first code.
static bool read_whole_tables(struct jvm *jvm) {
    const char *first_code = "StubRoutines::_call_stub_return_address";
    if (!vm_structs_get(&jvm->structs, first_code))
        vm_structs_read(&jvm->structs, jvm->process, jvm->library, jvm->bias);
    return jvm_read_field(jvm, 0, first_code, 8) &&
           vm_structs_read(&jvm->structs, jvm->process, jvm->library, jvm->bias);
}

static bool recognise_version(struct vm *vm) {
    struct jvm *jvm = vm->state;
    char release[48] = "of an unknown version";
    process_read_string(jvm->process, jvm_read_field(jvm, 0, "Abstract_VM_Version::_s_vm_release", 8), release,
                        sizeof release);
    snprintf(vm->description, sizeof vm->description, "HotSpot %s", release);
    jvm->version = (uint32_t)jvm_read_field(jvm, 0, "Abstract_VM_Version::_vm_major_version", 4);
    jvm_describe_types(jvm);
    if (jvm_version_is_known(jvm->version) && !jvm->structs.missing)
        return true;
    runtime_warn(vm->recording, "%s is not supported, so its stacks show native frames only; JDK 11, 17, 21 and 25 are",
                 vm->description);
    return false;
}

// Without this flag the compilers record inlined methods and lines only at calls and safepoints. A JVM that a
// launched script has started could not be given it on its command line, so it is switched on in place.
static void ask_for_exact_lines(const struct vm *vm) {
    const struct jvm *jvm = vm->state;
    uint64_t flag = vm_structs_get(&jvm->structs, "-XX:DebugNonSafepoints");
    if (!flag || jvm_read_number(jvm, flag, 1))
        return;
    bool on = true;
    struct iovec ours = {&on, sizeof on};
    struct iovec theirs = {(void *)(uintptr_t)flag, sizeof on}; // NOLINT(performance-no-int-to-ptr)
    if (!vm->process->launched || process_vm_writev(vm->process->live_tid, &ours, 1, &theirs, 1, 0) < 0)
        runtime_warn(vm->recording, "inlined Java methods and lines are approximate unless the JVM is started with "
                                    "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints");
}

static void warn_of_missing_allocations(const struct vm *vm) {
    kind_set kinds = vm->recording->kinds;
    if ((kinds_have(kinds, KIND_ALLOC) || kinds_have(kinds, KIND_HEAP)) && !vm->process->launched)
        runtime_warn(vm->recording, "a JVM's allocations cannot be sampled by attaching; launch it instead: "
                                    "wick record -e alloc,heap -- java ...");
}

static void publish_layout(const struct vm *vm) {
    const struct jvm *jvm = vm->state;
    struct walk_process *walk = vm->process->walk;
    walk->runtime = WALK_RUNTIME_HOTSPOT;
    walk->layout.hotspot = jvm->layout;
    walk->ranges[0] = (struct walk_range){jvm->layout.code_start, jvm->layout.code_end};
    walk->range_count = 1;
}

static enum attach_result attach(struct vm *vm, const struct vm *parent) {
    // A JVM forks only to run another program.
    if (parent)
        return ATTACH_ABSENT;
    if (!vm->state)
        vm->state = find_jvm(vm->process);
    struct jvm *jvm = vm->state;
    if (!jvm)
        return ATTACH_ABSENT;
    if (jvm->version == 0 && !read_whole_tables(jvm))
        return ATTACH_RETRY;
    if (jvm->version == 0 && !recognise_version(vm))
        return ATTACH_UNSUPPORTED;
    if (!jvm_describe_code(jvm))
        return ATTACH_RETRY;
    jvm_describe_virtual_threads(jvm);
    ask_for_exact_lines(vm);
    warn_of_missing_allocations(vm);
    jvm->unloaded_counter = jvm_find_counter(jvm, "java.cls.unloadedClasses");
    jvm->eager_until_ns = clock_ns(CLOCK_MONOTONIC) + EAGER_NS;
    vm->is_eager = vm->process->launched;
    publish_layout(vm);
    return ATTACH_DONE;
}

static bool refresh(struct vm *vm) {
    struct jvm *jvm = vm->state;
    if (!jvm->is_being_sampled && vm->recording->has_probes)
        jvm->is_being_sampled = vm->renews_probes = true;
    if (vm->is_eager)
        vm->is_eager = clock_ns(CLOCK_MONOTONIC) < jvm->eager_until_ns;
    uint64_t unloaded_count = jvm->unloaded_counter ? jvm_read_word(jvm, jvm->unloaded_counter) : 0;
    if (unloaded_count > jvm->unloaded_count) {
        jvm->unloaded_count = unloaded_count;
        runtime_forget_names(vm);
    }
    if (!jvm_describe_virtual_threads(jvm))
        return false;
    publish_layout(vm);
    return true;
}

static bool name_frame(struct vm *vm, const struct walk_frame *frames, size_t count, uint64_t time_ns,
                       struct frame_names *names) {
    (void)count;
    if (frames->type != WALK_FRAME_HOTSPOT)
        return false;
    jvm_name_frame(vm->state, frames, time_ns, names);
    return true;
}

static void classify_native(struct vm *vm, const struct mapping *mapping, struct frame_names *names) {
    const struct jvm *jvm = vm->state;
    for (size_t i = 0; mapping->object == jvm->library && i < names->count; i++) {
        struct named_frame *frame = &names->frames[i];
        if (frame->function && frame->role == ROLE_CODE)
            frame->role = jvm_role_of(frame->function);
    }
}

static enum wait_class classify_wait(struct vm *vm, const struct named_frame *frames, size_t count) {
    (void)vm;
    return jvm_classify_wait(frames, count);
}

static bool thread_name(struct vm *vm, pid_t tid, pid_t inner_tid, char *name, size_t size) {
    (void)tid;
    return jvm_thread_name(vm->state, inner_tid, name, size);
}

static size_t list_probes(struct vm *vm, struct probe *probes, size_t capacity) {
    struct jvm *jvm = vm->state;
    // Probes need a program of their own in the kernel, and the first samples should not wait for it to load.
    size_t count = vm->recording->wants_events && jvm->is_being_sampled ? jvm_list_probes(jvm, probes, capacity) : 0;
    jvm->has_event_source = count > 1; // a stripped libjvm leaves only the probe for exceptions
    return count;
}

static void poll_recording(struct runtime_recording *recording) {
    struct jvm_launch *launch = recording->shared;
    if (launch && launch->log.descriptor >= 0)
        jvm_log_poll(&launch->log, recording);
}

static void poll(struct vm *vm) {
    struct jvm *jvm = vm->state;
    const struct jvm_launch *launch = vm->recording->shared;
    poll_recording(vm->recording);
    if (launch && launch->log.pid == vm->process->pid)
        jvm->has_event_source = true;
    if (vm->recording->wants_events && !jvm->has_event_source)
        jvm_poll_pause_counters(jvm, vm->recording);
}

static void detach(struct vm *vm) {
    struct jvm *jvm = vm->state;
    jvm_free_methods(jvm);
    jvm_free_nmethods(jvm);
    jvm_free_probes(jvm);
    free(jvm->pause_counters);
    vector_free(&jvm->stubs);
    map_free(&jvm->threads);
    buffer_free(&jvm->text);
    vm_structs_free(&jvm->structs);
    object_release(jvm->library);
    free(TAKE(vm->state));
}

static void end_recording(struct runtime_recording *recording) {
    struct jvm_launch *launch = recording->shared;
    poll_recording(recording);
    if (launch)
        jvm_log_close(&launch->log);
    free(TAKE(recording->shared));
}

const struct runtime runtime_hotspot = {
    .name = "hotspot",
    .prepare_launch = jvm_prepare_launch,
    .attach = attach,
    .refresh = refresh,
    .name_frame = name_frame,
    .classify_native = classify_native,
    .classify_wait = classify_wait,
    .thread_name = thread_name,
    .list_probes = list_probes,
    .probe_hit = jvm_probe_hit,
    .poll = poll,
    .finish = poll,
    .detach = detach,
    .poll_recording = poll_recording,
    .end_recording = end_recording,
};
