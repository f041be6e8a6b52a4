#include "runtime/hotspot/probes.h"

#include "base/units.h"
#include "runtime/hotspot/frames.h"
#include "runtime/hotspot/methods.h"
#include "runtime/hotspot/nmethods.h"
#include "runtime/hotspot/pause_probes.h"

enum probe_id {
    OPERATION_STARTS,
    FULL_COLLECTION_STARTS,
    PAUSE_ENDS,
    COMPILATION_STARTS,
    COMPILATION_ENDS,
    UNCOMMON_TRAP,
    CLASS_LOADED,
    EXCEPTION_MADE,
    PROBE_COUNT,
};

static const char *const probed_functions[PROBE_COUNT] = {
    [OPERATION_STARTS] = "_ZN12VM_Operation8evaluateEv",
    [FULL_COLLECTION_STARTS] = "_ZN13CollectedHeap16pre_full_gc_dumpEP7GCTimer",
    [PAUSE_ENDS] = "_ZN13JvmtiGCMarkerD1Ev",
    [COMPILATION_STARTS] = "_ZN13CompileBroker25invoke_compiler_on_methodEP11CompileTask",
    [COMPILATION_ENDS] = "_ZN7nmethod31post_compiled_method_load_eventEP16JvmtiThreadState",
    [UNCOMMON_TRAP] = "_ZN14Deoptimization13uncommon_trapEP10JavaThreadii",
    [CLASS_LOADED] = "_ZN19ClassLoadingService19notify_class_loadedEP13InstanceKlassb",
    [EXCEPTION_MADE] = "JVM_FillInStackTrace",
};

// A program decides how often it throws or traps, so those two probes keep to the budget for events, after a burst.
#define HIT_WITH_STACK_COST (15 * MICROSECOND)
#define BURST_HITS 10000

struct jvm_probes {
    struct jvm_pauses pauses;
    struct map compilation_starts; // by tid
    uint64_t paid_until_ns[PROBE_COUNT];
    bool is_too_frequent[PROBE_COUNT];
};

static void describe_reads(const struct jvm *jvm, struct probe *probe) {
    const struct jvm_offsets *offsets = &jvm->offsets;
    struct probe_read *reads = probe->reads;
    probe->with_stack = probe->id == UNCOMMON_TRAP || probe->id == EXCEPTION_MADE;
    if (probe->id == OPERATION_STARTS) {
        reads[0] = (struct probe_read){.size = 8};
    } else if (probe->id == PAUSE_ENDS) {
        jvm_pauses_describe_end(jvm, probe);
    } else if (probe->id == COMPILATION_ENDS) {
        reads[0] = (struct probe_read){.size = 8, .offsets = {jvm->layout.blob.method}};
        reads[1] = (struct probe_read){.size = 1, .offsets = {offsets->nmethod_level}};
        reads[2] = (struct probe_read){.size = 4, .offsets = {offsets->nmethod_entry_bci}};
    } else if (probe->id == EXCEPTION_MADE) {
        reads[0] = (struct probe_read){.size = 16, .argument = 1, .hops = 1}; // the header of the handle's object
    }
}

size_t jvm_list_probes(struct jvm *jvm, struct probe *probes, size_t capacity) {
    if (!jvm->probes) {
        jvm->probes = xcalloc(1, sizeof *jvm->probes);
        jvm_pauses_init(&jvm->probes->pauses, jvm);
    }
    size_t count = 0;
    for (uint16_t id = 0; id < PROBE_COUNT && count < capacity; id++) {
        const char *function = probed_functions[id];
        // From JDK 21 that one has a caller in its own file, into which it may be inlined.
        if (id == COMPILATION_ENDS && jvm->version >= 21)
            function = "_ZN7nmethod20post_compiled_methodEP11CompileTask";
        probes[count] = (struct probe){.id = id, .address = jvm_find_symbol(jvm, function)};
        describe_reads(jvm, &probes[count]);
        count += probes[count].address != 0 && !jvm->probes->is_too_frequent[id];
    }
    return count;
}

static void end_compilation(struct jvm *jvm, const struct runtime_recording *recording, const struct probe_hit *hit) {
    uint64_t start_ns = map_get(&jvm->probes->compilation_starts, (uint64_t)hit->tid);
    map_remove(&jvm->probes->compilation_starts, (uint64_t)hit->tid);
    uint64_t level = probe_hit_number(hit, 1, 0, 1);
    const struct java_method *method = jvm_find_method(jvm, probe_hit_number(hit, 0, 0, 8), hit->time_ns);
    if (level == 0 || !method)
        return;
    struct runtime_field fields[] = {
        {"function", method->name, 0},
        {"tier", jvm_tier_name(level), 0},
        {"level", NULL, (int64_t)level},
        {"osr", NULL, probe_hit_number(hit, 2, 0, 4) != UINT32_MAX},
    };
    runtime_emit_at_hit(recording, hit, "compile", start_ns ? start_ns : hit->time_ns, fields, ARRAY_SIZE(fields));
}

static bool is_making_exception(const char *function, const char *exception_class, bool *was_own_constructor) {
    struct str name = str_from(function);
    if (*was_own_constructor)
        return str_take_prefix(&name, exception_class) && str_is(name, ".<init>");
    *was_own_constructor = str_take_prefix(&name, exception_class) && str_is(name, ".<init>");
    return str_ends_with(name, ".<init>") || str_ends_with(name, ".fillInStackTrace");
}

// Sets the fields function, file and line to the innermost Java frame, outside an exception's constructors if
// its class is given. Returns how many it set.
static size_t describe_place(struct jvm *jvm, const struct probe_hit *hit, const char *exception_class,
                             struct runtime_field *fields) {
    bool was_own_constructor = false;
    for (const struct walk_frame *raw = hit->frames; raw && raw < hit->frames + hit->frame_count; raw++) {
        if (raw->type != WALK_FRAME_HOTSPOT || raw->variant > HOTSPOT_COMPILED)
            continue;
        struct frame_names names;
        names.count = 0;
        jvm_name_frame(jvm, raw, hit->time_ns, &names);
        for (const struct named_frame *frame = names.frames; frame < names.frames + names.count; frame++) {
            if (exception_class && is_making_exception(frame->function, exception_class, &was_own_constructor))
                continue;
            fields[0] = (struct runtime_field){"function", frame->function, 0};
            fields[1] = (struct runtime_field){"file", frame->file ? frame->file : "", 0};
            fields[2] = (struct runtime_field){"line", NULL, frame->line};
            return 3;
        }
    }
    return 0;
}

// A request is a constant pool index for a class that is not loaded, or else the complement of a reason and an
// action (share/runtime/deoptimization.hpp).
static void report_trap(struct jvm *jvm, const struct runtime_recording *recording, const struct probe_hit *hit) {
    uint32_t request = (uint32_t)hit->arguments[1];
    char reason[64] = "unloaded";
    if ((int32_t)request < 0) {
        uint64_t names = jvm_find_symbol(jvm, "_ZN14Deoptimization17_trap_reason_nameE");
        uint64_t name = jvm_read_word(jvm, names + 8 * (uint64_t)(~request >> 3 & 31));
        if (!process_read_string(jvm->process, name, reason, sizeof reason))
            reason[0] = '\0';
    }
    struct runtime_field fields[4] = {{"reason", reason, 0}};
    runtime_emit_at_hit(recording, hit, "deopt", hit->time_ns, fields, 1 + describe_place(jvm, hit, NULL, fields + 1));
}

static uint64_t class_of_copied_object(const struct jvm *jvm, const struct probe_hit *hit) {
    const unsigned compact_header_class_shift = 42; // share/oops/markWord.hpp
    if (jvm->object_header_size == 16)
        return probe_hit_number(hit, 0, 8, 8);
    uint64_t narrow = jvm->object_header_size == 8 ? probe_hit_number(hit, 0, 0, 8) >> compact_header_class_shift
                                                   : probe_hit_number(hit, 0, 8, 4);
    uint64_t base = jvm_read_field(jvm, 0,
                                   "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|"
                                   "Universe::_narrow_klass._base",
                                   8);
    uint64_t shift = jvm_read_field(jvm, 0,
                                    "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|"
                                    "Universe::_narrow_klass._shift",
                                    4);
    return base + (narrow << (shift & 31));
}

static void report_class(struct jvm *jvm, const struct runtime_recording *recording, const struct probe_hit *hit,
                         const char *type, uint64_t klass) {
    AUTO_BUFFER struct buffer name = {0};
    if (!jvm_add_class_name(jvm, klass, &name))
        return;
    struct runtime_field fields[4] = {{"class", buffer_text(&name), 0}};
    runtime_emit_at_hit(recording, hit, type, hit->time_ns, fields,
                        1 + describe_place(jvm, hit, name.data, fields + 1));
}

static void watch_rate(struct vm *vm, struct jvm_probes *probes, const struct probe_hit *hit) {
    uint64_t *paid_until_ns = &probes->paid_until_ns[hit->cookie];
    uint64_t interval = runtime_affordable_interval(vm->recording, HIT_WITH_STACK_COST);
    *paid_until_ns = MAX(*paid_until_ns, hit->time_ns) + interval;
    if (*paid_until_ns - hit->time_ns <= BURST_HITS * interval || probes->is_too_frequent[hit->cookie])
        return;
    probes->is_too_frequent[hit->cookie] = vm->drops_probes = vm->renews_probes = true;
    runtime_warn(vm->recording, "a JVM's %s events were so frequent that they slowed it, and are no longer recorded",
                 hit->cookie == EXCEPTION_MADE ? "exception" : "deopt");
}

void jvm_probe_hit(struct vm *vm, const struct probe_hit *hit) {
    struct jvm *jvm = vm->state;
    const struct runtime_recording *recording = vm->recording;
    struct jvm_probes *probes = jvm->probes;
    if (!probes)
        return;
    if (hit->cookie == EXCEPTION_MADE || hit->cookie == UNCOMMON_TRAP)
        watch_rate(vm, probes, hit);
    switch (hit->cookie) {
    case OPERATION_STARTS:
        jvm_pauses_start_operation(&probes->pauses, hit);
        break;
    case FULL_COLLECTION_STARTS:
        jvm_pauses_start_full_collection(&probes->pauses, hit);
        break;
    case PAUSE_ENDS:
        jvm_pauses_end(&probes->pauses, recording, hit);
        break;
    case COMPILATION_STARTS:
        map_put(&probes->compilation_starts, (uint64_t)hit->tid, hit->time_ns);
        break;
    case COMPILATION_ENDS:
        end_compilation(jvm, recording, hit);
        break;
    case UNCOMMON_TRAP:
        report_trap(jvm, recording, hit);
        break;
    case CLASS_LOADED:
        report_class(jvm, recording, hit, "class-load", hit->arguments[0]);
        break;
    default:
        report_class(jvm, recording, hit, "exception", class_of_copied_object(jvm, hit));
    }
}

void jvm_free_probes(struct jvm *jvm) {
    if (!jvm->probes)
        return;
    map_free(&jvm->probes->pauses.types);
    map_free(&jvm->probes->compilation_starts);
    free(TAKE(jvm->probes));
}
