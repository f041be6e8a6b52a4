// Any JIT compiler that lists its code for perf, in /tmp/perf-PID.map or in a jitdump file. Its frames are walked
// by their frame pointers, and named here.
#include "base/units.h"
#include "object/object.h"
#include "runtime/jitmap/dotnet_name.h"
#include "runtime/jitmap/growing_file.h"
#include "walk/process.h"

#include <errno.h>
#include <stdio.h>

enum {
    PIECES_AT_ONCE = 64
};

struct jit_vm {
    struct growing_file dump_file, map_file;
    struct jitdump_reader dump_reader;
    struct code_map dumped, mapped;
    uint64_t read_at_ns;
    bool is_dotnet, has_unnamed_code;
    struct buffer text;
};

// Its jitdump, unlike its perf map, has times, and the precompiled methods too.
static struct error *prepare_launch(struct runtime_recording *recording, struct launch_plan *plan) {
    (void)recording;
    if (launch_plan_getenv(plan, "DOTNET_PerfMapEnabled") || launch_plan_getenv(plan, "COMPlus_PerfMapEnabled"))
        return NULL;
    launch_plan_setenv(plan, "DOTNET_PerfMapEnabled", "2");
    // .NET 10 gives its jitdump up at once if it lists stubs by the block, whose pages it cannot read.
    if (!launch_plan_getenv(plan, "DOTNET_PerfMapStubGranularity"))
        launch_plan_setenv(plan, "DOTNET_PerfMapStubGranularity", "2");
    // Otherwise it goes to /tmp, and stays there.
    const char *scratch = NULL;
    error_free(launch_plan_scratch(plan, &scratch));
    if (scratch)
        launch_plan_setenv(plan, "DOTNET_PerfMapJitDumpPath", scratch);
    return NULL;
}

static bool has_own_runtime(const struct process *process) {
    return process->walk->runtime == WALK_RUNTIME_V8 || process->walk->runtime == WALK_RUNTIME_HOTSPOT;
}

static enum attach_result attach(struct vm *vm, const struct vm *parent) {
    (void)parent;
    bool has_jit_code = false, is_dotnet = false;
    for (size_t i = 0; i < vm->process->mapping_count; i++) {
        has_jit_code |= vm->process->mappings[i].is_jit;
        is_dotnet |= str_ends_with(str_from(vm->process->mappings[i].path), "/libcoreclr.so");
    }
    if (!(has_jit_code || is_dotnet) || has_own_runtime(vm->process))
        return ATTACH_ABSENT;
    struct jit_vm *jit = vm->state = xcalloc(1, sizeof(*jit));
    jit->is_dotnet = is_dotnet;
    snprintf(vm->description, sizeof(vm->description), "%s",
             is_dotnet ? ".NET" : "JIT code, named by its perf map or jitdump if it writes one");
    return ATTACH_DONE;
}

static void try_open(struct vm *vm, struct growing_file *file, const char *path) {
    if (!file->is_open && !growing_file_open(file, vm->process, path) && (errno == EACCES || errno == ELOOP))
        runtime_warn(vm->recording, "%s is a link, or is not the process's own, so it is not read", path);
}

// A writer maps its jitdump as code, to show profilers where it is.
static void open_files(struct vm *vm, struct jit_vm *jit) {
    char name[64];
    snprintf(name, sizeof(name), "/jit-%d.dump", vm->process->inner_pid);
    for (size_t i = 0; i < vm->process->mapping_count && !jit->dump_file.is_open; i++) {
        if (str_ends_with(str_from(vm->process->mappings[i].path), name))
            try_open(vm, &jit->dump_file, vm->process->mappings[i].path);
    }
    snprintf(name, sizeof(name), "/tmp/jit-%d.dump", vm->process->inner_pid);
    try_open(vm, &jit->dump_file, name);
    snprintf(name, sizeof(name), "/tmp/perf-%d.map", vm->process->inner_pid);
    try_open(vm, &jit->map_file, name);
}

static void read_files(struct vm *vm) {
    struct jit_vm *jit = vm->state;
    jit->read_at_ns = (uint64_t)clock_ns(CLOCK_MONOTONIC);
    open_files(vm, jit);
    struct time_span written;
    for (int i = 0; i < PIECES_AT_ONCE && growing_file_read(&jit->dump_file, &written); i++) {
        struct str bytes = buffer_str(&jit->dump_file.pending);
        growing_file_consume(&jit->dump_file, jitdump_read(&jit->dump_reader, bytes, written, &jit->dumped));
    }
    for (int i = 0; i < PIECES_AT_ONCE && growing_file_read(&jit->map_file, &written); i++)
        growing_file_consume(&jit->map_file, perf_map_read(buffer_str(&jit->map_file.pending), written, &jit->mapped));
    if (jit->dump_reader.is_broken)
        runtime_warn(vm->recording, "%s: its jitdump is malformed, so later code has no names", vm->process->name);
    if (jit->dumped.is_full || jit->mapped.is_full)
        runtime_warn(vm->recording, "%s: it has listed too much JIT code to keep track of", vm->process->name);
}

// Looking often is what gives a perf map's lines their times.
static void poll_vm(struct vm *vm) {
    const struct jit_vm *jit = vm->state;
    if (jit->map_file.is_open)
        read_files(vm);
}

static bool is_listed_code(const struct vm *vm, const struct walk_frame *frame) {
    const struct jit_vm *jit = vm->state;
    if (frame->type != WALK_FRAME_NATIVE)
        return frame->type == WALK_FRAME_JIT;
    const struct mapping *mapping = process_find_mapping(vm->process, walk_frame_code_address(frame));
    return mapping && (!mapping->object || (jit->is_dotnet && str_ends_with(str_from(mapping->path), ".dll")));
}

static bool name_frame(struct vm *vm, const struct walk_frame *frames, size_t count, uint64_t time_ns,
                       struct frame_names *names) {
    struct jit_vm *jit = vm->state;
    (void)count;
    if (!is_listed_code(vm, frames))
        return false;
    // The name is kept for the whole batch, so the files must be as new as its last sample and not just as this one.
    if (time_ns > jit->read_at_ns || (uint64_t)clock_ns(CLOCK_MONOTONIC) - jit->read_at_ns > MILLISECOND)
        read_files(vm);
    uint64_t address = walk_frame_code_address(frames);
    bool is_reused;
    const struct code_entry *entry = code_map_find(&jit->dumped, address, time_ns, &is_reused);
    const struct code_line *line = entry ? code_map_line(&jit->dumped, entry, address) : NULL;
    entry = entry ? entry : code_map_find(&jit->mapped, address, time_ns, &is_reused);
    jit->has_unnamed_code |= !entry;
    if (!entry)
        return false;
    struct named_frame *named = &names->frames[names->count++];
    *named = (struct named_frame){
        .function = entry->name, .file = line ? line->file : NULL, .line = line ? line->line : 0, .kind = FRAME_JIT};
    if (jit->is_dotnet)
        dotnet_rename(named, &jit->text);
    names->lifetime = is_reused ? NAME_ONCE : NAME_FOR_BATCH;
    return true;
}

static void classify_native(struct vm *vm, const struct mapping *mapping, struct frame_names *names) {
    const struct jit_vm *jit = vm->state;
    bool is_compiler = str_ends_with(str_from(mapping->path), "/libclrjit.so");
    for (size_t i = 0; jit->is_dotnet && i < names->count; i++) {
        struct named_frame *frame = &names->frames[i];
        if (frame->role == ROLE_CODE && is_compiler)
            frame->role = ROLE_COMPILER;
        else if (str_contains(str_from(frame->function), "::gc_heap::garbage_collect"))
            frame->role = ROLE_GC;
    }
}

static void finish(struct vm *vm) {
    const struct jit_vm *jit = vm->state;
    if (!jit->has_unnamed_code || jit->dump_file.is_open || jit->map_file.is_open || has_own_runtime(vm->process))
        return;
    if (jit->is_dotnet)
        runtime_warn(vm->recording, ".NET names its code only when started with DOTNET_PerfMapEnabled=1, which "
                                    "`wick record -- COMMAND` sees to");
    else
        runtime_warn(vm->recording, "%s runs JIT code that has no names; have it write a perf map or a jitdump",
                     vm->process->name);
}

static void detach(struct vm *vm) {
    struct jit_vm *jit = vm->state;
    growing_file_close(&jit->dump_file);
    growing_file_close(&jit->map_file);
    code_map_free(&jit->dumped);
    code_map_free(&jit->mapped);
    buffer_free(&jit->text);
    free(jit);
}

const struct runtime runtime_jitmap = {
    .name = "JIT",
    .shares_process = true,
    .prepare_launch = prepare_launch,
    .attach = attach,
    .name_frame = name_frame,
    .classify_native = classify_native,
    .poll = poll_vm,
    .finish = finish,
    .detach = detach,
};
