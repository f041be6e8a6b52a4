#include "runtime/hotspot/pause_probes.h"

#include "base/units.h"

#include <stdio.h>

// The VM operations that pause for the collector, with the names that its log gives to the pauses.
static const struct pause_type {
    const char *operations;
    const char *name;
    bool has_cause;
} pause_types[] = {
    {"GenCollectForAllocation", "Young", true},
    {"G1CollectForAllocation G1TryInitiateConcMark SerialCollectForAllocation "
     "ParallelGCFailedAllocation ParallelCollectForAllocation CollectForMetadataAllocation",
     "Young", true},
    {"G1CollectFull GenCollectFull SerialGCCollect ParallelGCSystemGC ParallelGCCollect ShenandoahFullGC", "Full",
     true},
    {"G1PauseRemark CMS_Final_Remark", "Remark", false},
    {"G1PauseCleanup", "Cleanup", false},
    {"CGC_Operation", "Remark or Cleanup", false},
    {"ZMarkStart XMarkStart ZMarkStartYoung ZMarkStartYoungAndOld", "Mark Start", false},
    {"ZMarkEnd XMarkEnd ZMarkEndYoung ZMarkEndOld", "Mark End", false},
    {"ZRelocateStart XRelocateStart ZRelocateStartYoung ZRelocateStartOld", "Relocate Start", false},
    {"ShenandoahInitMark CMS_Initial_Mark", "Init Mark", false},
    {"ShenandoahFinalMarkStartEvac", "Final Mark", false},
    {"ShenandoahInitUpdateRefs", "Init Update Refs", false},
    {"ShenandoahFinalUpdateRefs", "Final Update Refs", false},
};

// The serial collector before JDK 23 always counts a young pause, however short, before a full one.
static const struct pause_type *const old_serial_pause = &pause_types[0];
static const struct pause_type *const young_pause = &pause_types[1];
static const struct pause_type *const full_pause = &pause_types[2];
static const struct pause_type other_pause = {"", "Pause", false};

enum {
    CAUSE_SIZE = 80,
    // A collection that is full from the outset says so within this time.
    SHORTEST_YOUNG_PAUSE_NS = 500 * MICROSECOND,
};

void jvm_pauses_init(struct jvm_pauses *pauses, const struct jvm *jvm) {
    const uint64_t vtable_header_size = 16;
    for (const struct pause_type *type = pause_types; type < pause_types + ARRAY_SIZE(pause_types); type++) {
        for (struct str rest = str_from(type->operations); rest.length;) {
            struct str operation = str_take_word(&rest);
            char symbol[64];
            snprintf(symbol, sizeof symbol, "_ZTV%zuVM_%.*s", strlen("VM_") + operation.length, STR_ARG(operation));
            uint64_t vtable = jvm_find_symbol(jvm, symbol);
            if (vtable)
                map_put_pointer(&pauses->types, vtable + vtable_header_size, (void *)type);
        }
    }
}

static struct probe_read read_of_counter(const struct jvm *jvm, const char *name) {
    int64_t address = (int64_t)jvm_find_counter(jvm, name);
    return (struct probe_read){
        .size = address ? CAUSE_SIZE : 0, .argument = PROBE_ABSOLUTE, .is_string = true, .offsets = {address}};
}

void jvm_pauses_describe_end(const struct jvm *jvm, struct probe *probe) {
    probe->reads[0] = read_of_counter(jvm, "sun.gc.cause");
    probe->reads[1] = read_of_counter(jvm, "sun.gc.lastCause");
}

void jvm_pauses_start_operation(struct jvm_pauses *pauses, const struct probe_hit *hit) {
    const struct pause_type *type = map_get_pointer(&pauses->types, probe_hit_number(hit, 0, 0, 8));
    pauses->type = type ? type : &other_pause;
    pauses->start_ns = hit->time_ns;
    pauses->full_start_ns = 0;
}

void jvm_pauses_start_full_collection(struct jvm_pauses *pauses, const struct probe_hit *hit) {
    if (!pauses->full_start_ns)
        pauses->full_start_ns = hit->time_ns;
}

// Some collectors have put the cause back by the end of the pause, which makes it the last cause.
static void emit_pause(const struct runtime_recording *recording, const struct probe_hit *hit,
                       const struct pause_type *type, uint64_t start_ns) {
    char cause[CAUSE_SIZE + 1] = "";
    for (size_t i = 0; i < 2 && (i == 0 || strcmp(cause, "No GC") == 0); i++)
        snprintf(cause, sizeof cause, "%.*s", STR_ARG(((struct str){hit->reads[i].bytes, hit->reads[i].size})));
    struct runtime_field fields[] = {{"type", type->name, 0}, {"cause", cause, 0}};
    runtime_emit_at_hit(recording, hit, "gc", start_ns, fields,
                        type->has_cause && cause[0] && strcmp(cause, "No GC") != 0 ? 2 : 1);
}

void jvm_pauses_end(struct jvm_pauses *pauses, const struct runtime_recording *recording, const struct probe_hit *hit) {
    uint64_t start_ns = pauses->start_ns;
    if (start_ns == 0 || start_ns > hit->time_ns)
        return;
    if ((pauses->type == old_serial_pause && pauses->full_start_ns > start_ns) ||
        (pauses->type == young_pause && pauses->full_start_ns > start_ns + SHORTEST_YOUNG_PAUSE_NS)) {
        struct probe_hit young_end = *hit;
        young_end.time_ns = pauses->full_start_ns;
        emit_pause(recording, &young_end, young_pause, start_ns);
        start_ns = pauses->full_start_ns;
    }
    emit_pause(recording, hit, pauses->full_start_ns ? full_pause : pauses->type, start_ns);
    // One operation may collect again.
    pauses->start_ns = hit->time_ns;
    pauses->full_start_ns = 0;
}
