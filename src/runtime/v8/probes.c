// Events from probes on V8's own functions.
//
// None is a return probe, which would replace a return address and so break the stacks sampled beneath it.
#include "base/file.h"
#include "runtime/v8/events.h"
#include "runtime/v8/vm.h"

#include <stdio.h>

enum probe_id {
    PROBE_GC_START,
    PROBE_GC_END,
    PROBE_TURBOFAN,
    PROBE_MAGLEV,
    PROBE_DEOPT,
    PROBE_COUNT,
};

// The starts of their mangled names, since their parameters change between versions.
static const char *const probed_functions[PROBE_COUNT] = {
    [PROBE_GC_START] = "_ZN2v88internal4Heap24PerformGarbageCollectionE", // (heap, collector, reason)
    [PROBE_GC_END] = "_ZN2v88internal8GCTracer19StopObservablePauseE",
    [PROBE_TURBOFAN] = "_ZNK2v88internal22TurbofanCompilationJob25RecordFunctionCompilationE", // (job)
    [PROBE_MAGLEV] = "_ZNK2v88internal6maglev20MaglevCompilationJob22RecordCompilationStatsE", // (job)
    [PROBE_DEOPT] = "_ZN2v88internal11Deoptimizer3NewE", // (function, kind, return address)
};

// Handles in a job's compilation info.
enum {
    TURBOFAN_INFO_SHARED = 32,
    TURBOFAN_INFO_CODE = 48,
    MAGLEV_INFO_FUNCTION = 80,
    MAGLEV_INFO_CODE = 88,
    CODE_INSTRUCTION_START = 40,
};

enum read_index {
    READ_SHARED,
    READ_TIMES,
    READ_CODE_START,
};

static bool take_whole_function(void *context, const struct object_symbol *symbol) {
    if (!symbol->is_function || strchr(symbol->name, '.'))
        return true;
    *(uint64_t *)context = symbol->address;
    return false;
}

// With --use-largepages Node.js copies its own code, breakpoints and all, to where the kernel does not expect them.
static bool copies_its_code(const struct process *process) {
    static const char *const files[] = {"cmdline", "environ"};
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        char path[48];
        snprintf(path, sizeof(path), "/proc/%d/%s", process->live_tid, files[i]);
        AUTO_BUFFER struct buffer text = {0};
        error_free(read_file(path, 4 << 20, &text));
        if (str_contains(buffer_str(&text), "use-largepages") || str_contains(buffer_str(&text), "use_largepages"))
            return true;
    }
    return false;
}

static struct probe_read word_at(uint8_t argument, uint8_t hops, int64_t first, int64_t second, int64_t last) {
    struct probe_read read = {.size = 8, .argument = argument, .hops = hops, .offsets = {first, second}};
    read.offsets[hops] += last;
    return read;
}

static void add_reads(const struct v8_version *version, struct probe *probe) {
    int64_t shared = version->walk.function_shared - 1;
    if (probe->id == PROBE_DEOPT) {
        probe->reads[READ_SHARED] = word_at(0, 0, shared, 0, 0);
    } else if (probe->id == PROBE_TURBOFAN || probe->id == PROBE_MAGLEV) {
        bool is_maglev = probe->id == PROBE_MAGLEV;
        probe->reads[READ_SHARED] = is_maglev ? word_at(0, 3, version->job_info, MAGLEV_INFO_FUNCTION, shared)
                                              : word_at(0, 2, version->job_info, TURBOFAN_INFO_SHARED, 0);
        probe->reads[READ_TIMES] = (struct probe_read){.size = 3 * 8, .offsets = {version->job_times}};
        probe->reads[READ_CODE_START] = word_at(
            0, 3, version->job_info, is_maglev ? MAGLEV_INFO_CODE : TURBOFAN_INFO_CODE, CODE_INSTRUCTION_START - 1);
    }
}

size_t v8_list_probes(struct vm *vm, struct probe *probes, size_t capacity) {
    const struct v8_vm *v8 = vm->state;
    const struct v8_version *version = v8->build.version;
    if (!version || v8->is_fork || !vm->recording->wants_events)
        return 0;
    if (copies_its_code(vm->process)) {
        runtime_warn(vm->recording, "Node.js's events are left out: probes would harm it under --use-largepages");
        return 0;
    }
    size_t count = 0;
    for (uint16_t id = 0; id < PROBE_COUNT && count < capacity; id++) {
        uint64_t address = 0;
        if (id != PROBE_MAGLEV || version->has_maglev)
            object_each_symbol(v8->object, probed_functions[id], take_whole_function, &address);
        if (!address)
            continue;
        probes[count] = (struct probe){.id = id, .address = address + v8->bias};
        add_reads(version, &probes[count++]);
    }
    return count;
}

static uint64_t read_word(const struct probe_hit *hit, size_t read, size_t index) {
    uint64_t word = 0;
    if (hit->reads[read].size >= 8 * (index + 1))
        memcpy(&word, (const char *)hit->reads[read].bytes + 8 * index, sizeof(word));
    return word;
}

// GarbageCollectionReason, whose numbers Chrome's statistics keep fixed.
static const char *gc_cause(size_t reason) {
    static const char *const causes[] = {
        "unknown",
        "allocation failure",
        "allocation limit",
        "context disposal",
        "counters extension",
        "debugger",
        "deserialize",
        "external memory pressure",
        "finalize incremental marking via stack guard",
        "finalize incremental marking via task",
        "full hash-table",
        "heap profiler",
        "task",
        "last resort",
        "low memory notification",
        "make heap iterable",
        "memory pressure",
        "memory reducer",
        "runtime",
        "sampling profiler",
        "snapshot creator",
        "testing",
        "external finalize",
        "global allocation limit",
        "measure memory",
        "background allocation failure",
    };
    return causes[reason < ARRAY_SIZE(causes) ? reason : 0];
}

// A start is kept to 256 ns, which leaves room for two small numbers.
enum {
    GC_COLLECTOR_MASK = 3,
    GC_REASON_SHIFT = 2,
    GC_DETAIL_MASK = 255,
};

static void start_gc(struct v8_vm *v8, const struct probe_hit *hit) {
    uint64_t detail = (hit->arguments[1] & GC_COLLECTOR_MASK) | hit->arguments[2] << GC_REASON_SHIFT;
    map_put(&v8->gc_start, (uint64_t)hit->tid, (hit->time_ns & ~(uint64_t)GC_DETAIL_MASK) | (detail & GC_DETAIL_MASK));
}

static void end_gc(struct v8_vm *v8, struct v8_event event) {
    static const char *const collectors[] = {"Scavenge", "Mark-Compact", "Minor Mark-Sweep", "unknown"};
    uint64_t start = map_get(&v8->gc_start, (uint64_t)event.tid);
    uint64_t start_time = start & ~(uint64_t)GC_DETAIL_MASK;
    if (!map_remove(&v8->gc_start, (uint64_t)event.tid) || start_time > event.time_ns)
        return;
    event.duration_ns = event.time_ns - start_time;
    event.time_ns = start_time;
    v8_emit_gc(event, collectors[start & GC_COLLECTOR_MASK], gc_cause((start & GC_DETAIL_MASK) >> GC_REASON_SHIFT));
}

static struct v8_place place_in(const struct v8_function *function, int32_t script_offset) {
    if (!function)
        return (struct v8_place){0};
    return (struct v8_place){function->name, function->script ? function->script->file : NULL,
                             v8_function_line(function, script_offset >= 0 ? script_offset : function->start)};
}

// The table holds pointers, which only the process has relocated.
static void load_deopt_reasons(struct vm *vm) {
    static const char table[] =
        "_ZZN2v88internal24DeoptimizeReasonToStringENS0_16DeoptimizeReasonEE24kDeoptimizeReasonStrings";
    const size_t most_reasons = 256;
    struct v8_vm *v8 = vm->state;
    struct object_symbol symbol;
    if (v8->deopt_reasons.count || !object_find_symbol(v8->object, table, &symbol))
        return;
    char reason[128];
    for (size_t i = 0; i < MIN(symbol.size / 8, most_reasons) &&
                       v8_read_table_string(vm->process, symbol.address + v8->bias, 8, i, reason, sizeof(reason));
         i++)
        vector_push(&v8->deopt_reasons, xstrdup(reason));
}

static void end_compile(struct vm *vm, const struct probe_hit *hit, struct v8_event event) {
    struct v8_vm *v8 = vm->state;
    const uint64_t longest_us = 600000000;
    uint64_t microseconds =
        read_word(hit, READ_TIMES, 0) + read_word(hit, READ_TIMES, 1) + read_word(hit, READ_TIMES, 2);
    event.duration_ns = microseconds < longest_us ? MIN(1000 * microseconds, event.time_ns) : 0;
    event.time_ns -= event.duration_ns;
    // Copied now, the code can explain a deoptimisation even in the process's last moments.
    load_deopt_reasons(vm);
    v8_load_optimised_code(&v8->functions, read_word(hit, READ_CODE_START, 0));
    const struct v8_function *function = v8_function_last_at(&v8->functions, read_word(hit, READ_SHARED, 0));
    v8_emit_compile(event, place_in(function, -1), hit->cookie == PROBE_MAGLEV ? "maglev" : "turbofan");
}

static void deoptimise(struct vm *vm, const struct probe_hit *hit, struct v8_event event) {
    struct v8_vm *v8 = vm->state;
    uint64_t pc = hit->arguments[2];
    const struct v8_function *function = v8_function_last_at(&v8->functions, read_word(hit, READ_SHARED, 0));
    const struct v8_code *code = function ? v8_deoptimised_code(&v8->functions, function, pc) : NULL;
    struct v8_place place = place_in(function, -1);
    const char *outer = NULL;
    const char *reason = NULL;
    if (code) {
        load_deopt_reasons(vm);
        struct v8_deopt_exit exit =
            v8_deopt_exit_at(buffer_str(&code->relocations), v8->build.version->modes, pc - code->start);
        const struct v8_function *innermost = v8_code_function(code, exit.position);
        place = innermost ? place_in(innermost, exit.position.offset) : place;
        outer = innermost && innermost != function ? function->name : NULL;
        reason = (size_t)exit.reason < v8->deopt_reasons.count ? v8->deopt_reasons.items[exit.reason] : NULL;
    }
    v8_emit_deopt(event, place, outer, (uint8_t)hit->arguments[1] == 0 ? "eager" : "lazy", reason);
}

void v8_probe_hit(struct vm *vm, const struct probe_hit *hit) {
    struct v8_event event = {.recording = vm->recording, .pid = hit->pid, .tid = hit->tid, .time_ns = hit->time_ns};
    if (hit->cookie == PROBE_GC_START)
        start_gc(vm->state, hit);
    else if (hit->cookie == PROBE_GC_END)
        end_gc(vm->state, event);
    else if (hit->cookie == PROBE_DEOPT)
        deoptimise(vm, hit, event);
    else
        end_compile(vm, hit, event);
}
