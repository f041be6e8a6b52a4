#include "runtime/python/gc.h"

#include "base/units.h"
#include "object/object.h"
#include "runtime/python/objects.h"

enum {
    FIRST_LOGGING_MINOR = 15,
    MAX_INTERPRETERS = 1024,
    MAX_EVENTS_PER_SIGHTING = 4096,
    // How far before the counters `struct gc_trigger` lies.
    TRIGGER_BEFORE_COUNTERS = 116,
    TRIGGER_BEFORE_COUNTERS_314 = 108,
};

// What a collection's two hits cost the target and wick in a virtual machine. The kernel passes over a USDT probe's
// `nop`, while another instruction may need a second trap.
#define USDT_COST (10 * MICROSECOND)
#define FUNCTION_PROBE_COST (28 * MICROSECOND)
#define AFFORDABLE_BURST 1000 // collections, as at start-up

// The part of _gc_runtime_state that decides when the youngest generation is collected.
struct gc_trigger {
    int32_t enabled;
    int32_t debug_and_list[6];
    int32_t threshold, count;
};

enum probe_id {
    PROBE_START,
    PROBE_DONE,
    PROBE_EITHER, // invoke_gc_callback(), which runs before and after each collection
};

struct collection {
    uint64_t time_ns, duration_ns;
    pid_t tid;
    unsigned generation;
    int64_t collected;
    const char *cause;  // or NULL
    const char *timing; // "exact", "sampled" or "mean"
};

static void emit(struct vm *vm, const struct collection *collection) {
    static const char *const types[GC_GENERATIONS] = {"generation 0", "generation 1", "generation 2"};
    struct runtime_field fields[] = {
        {"type", types[collection->generation], 0},
        {"generation", NULL, collection->generation},
        {"collected", NULL, collection->collected},
        {"timing", collection->timing, 0},
        {"cause", collection->cause, 0},
    };
    runtime_emit_event(vm->recording,
                       &(struct runtime_event){.type = "gc",
                                               .time_ns = collection->time_ns,
                                               .duration_ns = collection->duration_ns,
                                               .pid = vm->process->pid,
                                               .tid = collection->tid,
                                               .fields = fields,
                                               .field_count = ARRAY_SIZE(fields) - (collection->cause == NULL)});
}

// The first of several takes their whole count of objects, and their time unless it is a mean.
static void emit_several(struct vm *vm, struct collection collection, int64_t count, bool shares_time) {
    for (int64_t i = 0; i < MIN(count, MAX_EVENTS_PER_SIGHTING); i++) {
        emit(vm, &collection);
        collection.collected = 0;
        collection.time_ns += collection.duration_ns;
        collection.duration_ns = shares_time ? collection.duration_ns : 0;
    }
}

static uint64_t find_usdt(const struct python_image *image, const char *name) {
    for (size_t i = 0; i < object_probe_count(image->object); i++) {
        struct object_probe probe = object_probe_at(image->object, i);
        if (strcmp(probe.provider, "python") == 0 && strcmp(probe.name, name) == 0)
            return probe.address;
    }
    return 0;
}

struct walk_range python_gc_find_collector(const struct python_image *image) {
    struct object_symbol function;
    uint64_t site = find_usdt(image, "gc__done");
    if (site == 0 || !object_function_at(image->object, site, &function) || function.name)
        return (struct walk_range){0};
    return (struct walk_range){image->bias + function.address, image->bias + function.address + function.size};
}

// Compilers add suffixes such as .isra.0 to a static function's name.
static bool take_hot_part(void *address, const struct object_symbol *symbol) {
    if (symbol->is_function && !strstr(symbol->name, ".cold") && !strstr(symbol->name, ".part"))
        *(uint64_t *)address = symbol->address;
    return *(uint64_t *)address == 0;
}

static struct probe_read read_at_counters(const struct python_image *image, int64_t offset, uint16_t size) {
    offset += image->offsets.gc_statistics;
    if (image->version.minor == 8)
        return (struct probe_read){size, PROBE_ABSOLUTE, .offsets = {(int64_t)image->runtime + offset}};
    return (struct probe_read){size, PROBE_ABSOLUTE, .hops = 1,
                               .offsets = {(int64_t)image->offsets.walk.interpreters, offset}};
}

size_t python_gc_list_probes(struct python_gc *gc, const struct python_image *image, struct probe *probes,
                             size_t capacity) {
    gc->was_offered_probes = true;
    if (image->version.minor >= FIRST_LOGGING_MINOR || capacity < 2)
        return 0;
    int64_t trigger = image->version.minor >= 14 ? TRIGGER_BEFORE_COUNTERS_314 : TRIGGER_BEFORE_COUNTERS;
    struct probe probe = {.reads = {read_at_counters(image, 0, sizeof(struct gc_counters)),
                                    read_at_counters(image, -trigger, sizeof(struct gc_trigger))}};
    uint64_t address = find_usdt(image, "gc__start");
    if (address != 0) {
        probe.address = image->bias + address;
        probe.usdt_provider = "python";
        probes[0] = probes[1] = probe;
        probes[0].id = PROBE_START;
        probes[0].usdt_name = "gc__start";
        probes[1].id = PROBE_DONE;
        probes[1].usdt_name = "gc__done";
        gc->has_probes = true;
        return 2;
    }
    object_each_symbol(image->object, "invoke_gc_callback", take_hot_part, &address);
    probe.id = PROBE_EITHER;
    probe.address = image->bias + address;
    probes[0] = probe;
    gc->has_probes = address != 0;
    return gc->has_probes;
}

void python_gc_probe_hit(struct python_gc *gc, struct vm *vm, const struct probe_hit *hit) {
    struct gc_counters now;
    struct gc_trigger trigger;
    if (!gc->has_probes || hit->reads[0].size != sizeof now || hit->reads[1].size != sizeof trigger)
        return;
    memcpy(&now, hit->reads[0].bytes, sizeof now);
    memcpy(&trigger, hit->reads[1].bytes, sizeof trigger);
    bool has_ended = false;
    for (unsigned generation = 0; gc->started_ns && hit->cookie != PROBE_START && generation < GC_GENERATIONS;
         generation++) {
        if (hit->tid != gc->collector_tid ||
            now.generations[generation].collections != gc->counters.generations[generation].collections + 1)
            continue;
        has_ended = true;
        emit(vm, &(struct collection){gc->started_ns, hit->time_ns - gc->started_ns, hit->tid, generation,
                                      now.generations[generation].collected -
                                          gc->counters.generations[generation].collected,
                                      gc->was_due ? "allocation" : "explicit", "exact"});
    }
    gc->started_ns = has_ended || hit->cookie == PROBE_DONE ? 0 : hit->time_ns;
    gc->collector_tid = hit->tid;
    gc->was_due = trigger.enabled && trigger.count > trigger.threshold;
    // By the counters, since the engine drops hits that come too fast.
    uint64_t ended = gc->paid_until_ns
                         ? (uint64_t)MAX(0, now.generations[0].collections - gc->counters.generations[0].collections)
                         : 0;
    int64_t cost = hit->cookie == PROBE_EITHER ? FUNCTION_PROBE_COST : USDT_COST;
    uint64_t affordable_interval = runtime_affordable_interval(vm->recording, cost);
    gc->paid_until_ns = MAX(gc->paid_until_ns, hit->time_ns) + ended * affordable_interval;
    gc->counters = now;
    if (gc->paid_until_ns > hit->time_ns + AFFORDABLE_BURST * affordable_interval) {
        gc->has_probes = false;
        gc->has_counters = vm->drops_probes = true;
    }
}

// New interpreters go to the front of the list.
static uint64_t find_main_interpreter(const struct python_image *image) {
    uint64_t interpreter = 0;
    uint64_t next = python_read_pointer(image, image->offsets.walk.interpreters);
    for (size_t i = 0; next != 0 && i < MAX_INTERPRETERS; i++) {
        interpreter = next;
        next = python_read_pointer(image, interpreter + image->offsets.walk.interpreter_next);
    }
    return interpreter;
}

// 3.15's gc_generation_stats. Times are CLOCK_MONOTONIC, and the counts and `seconds` are running totals.
struct log_entry {
    int64_t start_ns, stop_ns, collections, collected, uncollectable, candidates;
    double seconds;
    int64_t heap_size;
};

enum {
    YOUNG_LOG_SIZE = 11,
    OLD_LOG_SIZE = 3,
};

static int compare_entries(const void *a, const void *b) {
    return COMPARE(((const struct log_entry *)a)->collections, ((const struct log_entry *)b)->collections);
}

// Collections that the ring has dropped since the last look share the time that the totals leave for them.
static void emit_entry(struct python_gc *gc, struct vm *vm, unsigned generation, const struct log_entry *entry) {
    int64_t missed = entry->collections - gc->counters.generations[generation].collections - 1;
    if (missed < 0 || entry->stop_ns < entry->start_ns || entry->start_ns <= 0)
        return;
    struct collection collection = {
        (uint64_t)entry->start_ns, (uint64_t)(entry->stop_ns - entry->start_ns), .generation = generation,
        .collected = entry->collected - gc->counters.generations[generation].collected, .timing = "exact"};
    double missed_ns = (entry->seconds - gc->logged_seconds[generation]) * SECOND - (double)collection.duration_ns;
    if (gc->has_counters && missed > 0 && missed_ns > 0 && missed_ns < (double)entry->start_ns)
        emit_several(vm,
                     (struct collection){collection.time_ns - (uint64_t)missed_ns,
                                         (uint64_t)missed_ns / (uint64_t)missed, .generation = generation,
                                         .timing = "mean"},
                     missed, true);
    if (gc->has_counters)
        emit(vm, &collection);
    gc->counters.generations[generation].collections = entry->collections;
    gc->counters.generations[generation].collected = entry->collected;
    gc->logged_seconds[generation] = entry->seconds;
}

// Each generation has a ring of entries and then a word with its index.
static void read_log(struct python_gc *gc, struct vm *vm, const struct python_image *image, uint64_t address) {
    for (unsigned generation = 0; generation < GC_GENERATIONS; generation++) {
        struct log_entry entries[YOUNG_LOG_SIZE];
        size_t count = image->offsets.is_free_threaded ? 1 : generation == 0 ? YOUNG_LOG_SIZE : OLD_LOG_SIZE;
        if (!process_read(image->process, address, entries, count * sizeof entries[0]))
            return;
        qsort(entries, count, sizeof entries[0], compare_entries);
        for (size_t i = 0; i < count; i++)
            emit_entry(gc, vm, generation, &entries[i]);
        address += count * sizeof entries[0] + sizeof(uint64_t);
    }
    gc->has_counters = true;
}

static void emit_sightings(struct python_gc *gc, struct vm *vm) {
    AUTO_VECTOR gc_sighting_vector sightings;
    gc_watch_take(gc->watch, vm->process->live_tid, &sightings);
    VECTOR_FOR_EACH(seen, &sightings)
        emit_several(vm,
                     (struct collection){seen->time_ns, seen->duration_ns, .generation = seen->generation,
                                         .collected = seen->collected, .timing = "sampled"},
                     seen->count, false);
}

void python_gc_poll(struct python_gc *gc, struct vm *vm, const struct python_image *image) {
    if (gc->watch) {
        emit_sightings(gc, vm);
        return;
    }
    if (gc->has_probes || (vm->recording->has_probes && !gc->was_offered_probes))
        return;
    uint64_t owner = image->version.minor == 8 ? image->runtime : find_main_interpreter(image);
    if (owner == 0)
        return;
    uint64_t counters = owner + image->offsets.gc_statistics;
    if (image->version.minor >= FIRST_LOGGING_MINOR)
        read_log(gc, vm, image, python_read_pointer(image, counters));
    else
        gc->watch = gc_watch_start(vm->process->pid, counters, gc->has_counters ? &gc->counters : NULL,
                                   vm->recording->event_budget);
}

void python_gc_free(struct python_gc *gc) {
    gc_watch_stop(TAKE(gc->watch));
}
