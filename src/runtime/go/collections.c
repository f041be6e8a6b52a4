#include "runtime/go/collections.h"

#include "base/units.h"

enum {
    RECENT = 256
};

// These fields of `mstats` follow one another (runtime/mstats.go). Collection n is at index n % RECENT.
struct pause_record {
    uint64_t pause_ns[RECENT];
    uint64_t pause_end[RECENT]; // ns since 1970
    struct counts {
        uint32_t all, forced;
    } counts;
};

static bool read_counts(const struct process *process, const struct go_collections *collections,
                        struct counts *counts) {
    return collections->address &&
           process_read(process, collections->address + offsetof(struct pause_record, counts), counts, sizeof(*counts));
}

void go_collections_skip(const struct process *process, struct go_collections *collections) {
    struct counts counts;
    if (read_counts(process, collections, &counts))
        *collections = (struct go_collections){collections->address, counts.all, counts.forced};
}

// A cycle stops the world twice, and only the sum is kept. The event ends where the second pause does.
static void emit(struct vm *vm, const struct pause_record *record, uint32_t number, const char *cause) {
    uint64_t pause = record->pause_ns[number % RECENT];
    uint64_t age = (uint64_t)clock_ns(CLOCK_REALTIME) - record->pause_end[number % RECENT];
    uint64_t now = (uint64_t)clock_ns(CLOCK_MONOTONIC);
    if (age > now || pause > now - age)
        return;
    struct runtime_field fields[] = {
        {"type", "concurrent mark and sweep", 0},
        {"cause", cause, 0},
        {"cycle", NULL, (int64_t)number + 1},
    };
    struct runtime_event event = {"gc",   now - age - pause, pause, vm->process->pid, vm->process->pid,
                                  fields, ARRAY_SIZE(fields)};
    runtime_emit_event(vm->recording, &event);
}

void go_collections_poll(struct vm *vm, struct go_collections *collections) {
    struct counts counts;
    struct pause_record record;
    // The counts are written last, so they are read first.
    if (!read_counts(vm->process, collections, &counts) || counts.all == collections->count ||
        !process_read(vm->process, collections->address, &record, sizeof(record)))
        return;
    uint32_t added = counts.all - collections->count, forced = counts.forced - collections->forced_count;
    // The runtime counts forced collections, and does not say which they were.
    const char *cause = forced == 0 ? "allocation" : forced >= added ? "runtime.GC" : "allocation or runtime.GC";
    for (uint32_t number = counts.all - MIN(added, RECENT); number != counts.all; number++)
        emit(vm, &record, number, cause);
    *collections = (struct go_collections){collections->address, counts.all, counts.forced};
}
