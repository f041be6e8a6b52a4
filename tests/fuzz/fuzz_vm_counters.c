// What is polled from a running VM's memory: HotSpot's perf counters, and Go's memory profile and recent collections.
// The input's first half is the start of that memory at one poll, and its second half at the next.
#include "runtime/go/allocations.h"
#include "runtime/go/collections.h"
#include "runtime/hotspot/pause_counters.h"

enum {
    MEMORY_BYTES = 8192,
    MOST_READS = 200, // a list that loops is followed up to a limit which would make each run take seconds
    GO_BUCKETS_AT = 24,
    DATA_AT = 32,
    // The counters' bounds are not the input's to choose, or nearly every run would allocate the largest size.
    COUNTERS_START_AT = 1 << 20,
    COUNTERS_TOP_AT = 2 << 20,
};

struct memory {
    struct str bytes; // repeated to fill MEMORY_BYTES
    size_t reads;
};

static bool read_memory(const struct process *process, uint64_t address, void *buffer, size_t size) {
    struct memory *memory = process->read_context;
    if (size == sizeof(uint64_t) && (address == COUNTERS_START_AT || address == COUNTERS_TOP_AT)) {
        memcpy(buffer, &(uint64_t){address == COUNTERS_START_AT ? DATA_AT : DATA_AT + memory->bytes.length}, size);
        return true;
    }
    if (address > MEMORY_BYTES || size > MEMORY_BYTES - address || memory->reads++ > MOST_READS)
        return false;
    for (size_t done = 0; done < size;) {
        struct str piece = str_head(str_skip(memory->bytes, (address + done) % memory->bytes.length), size - done);
        memcpy((char *)buffer + done, piece.data, piece.length);
        done += piece.length;
    }
    return true;
}

static void take_event(void *context, const struct runtime_event *event) {
    for (size_t i = 0; i < event->field_count; i++)
        *(size_t *)context += str_from(event->fields[i].text).length;
}

static void take_sample(void *context, const struct runtime_sample *sample) {
    *(size_t *)context += sample->named[0].line + sample->named[sample->named_count - 1].line;
}

static void describe_counters(struct vm_structs *structs) {
    static const struct {
        const char *name;
        uint64_t value;
    } fields[] = {
        {"PerfMemory::_start", COUNTERS_START_AT}, {"PerfMemory::_top", COUNTERS_TOP_AT},
        {"PerfDataPrologue::entry_offset", 0},     {"PerfDataEntry::entry_length", 0},
        {"PerfDataEntry::name_offset", 4},         {"PerfDataEntry::data_offset", 8},
    };
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        interner_add(&structs->names, str_from(fields[i].name), NULL);
        vector_push(&structs->values, fields[i].value);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    size_t characters = 0;
    struct memory memory;
    struct process process = {.read_override = read_memory, .read_context = &memory};
    struct runtime_recording recording = {.sink = {.context = &characters, .event = take_event, .sample = take_sample}};
    struct vm vm = {&recording, &process};
    struct jvm jvm = {.process = &process};
    describe_counters(&jvm.structs);
    struct go_allocations allocations = {.buckets_address = GO_BUCKETS_AT, .memory_fd = -1, .rate = 512 << 10};
    struct go_collections collections = {DATA_AT};
    for (size_t poll = 0; poll < 2; poll++) {
        memory = (struct memory){{(const char *)data + poll * (size / 2), size / 2}};
        jvm_poll_pause_counters(&jvm, &recording);
        memory.reads = 0;
        go_collections_poll(&vm, &collections);
        allocations.next_read = 0;
        go_allocations_poll(&vm, &allocations);
    }
    vector_free(&allocations.buckets);
    free(jvm.pause_counters);
    vm_structs_free(&jvm.structs);
    return 0;
}
