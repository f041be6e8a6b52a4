// The profile is a list of buckets, newest first, that are never freed (runtime/mprof.go). Each is a header, a stack,
// and counts: those published at the last collection, and those of three cycles that are still to be.
#include "runtime/go/allocations.h"

#include "base/units.h"
#include "object/object.h"
#include "runtime/alloc_weight.h"

#include <fcntl.h>

enum {
    MEMORY_PROFILE = 1,
    MAX_STACK = 1100,
    MAX_BUCKETS = 1 << 18,
    MAX_SAMPLES_AT_ONCE = 64,
    REST_PER_WORK = 20,
};

struct bucket_header {
    uint64_t next, next_of_all, type, hash, size, stack_length;
};

struct bucket_cycle {
    uint64_t allocations, frees, allocated_bytes, freed_bytes;
};

struct go_bucket {
    uint64_t address, size, stack_length;
    uint64_t reported;
};

static bool write_rate(const struct go_allocations *allocations, int64_t rate) {
    return pwrite(allocations->memory_fd, &rate, sizeof(rate), (off_t)allocations->rate_address) == sizeof(rate);
}

// The descriptor stays with the address space that it was opened on, so that no write can reach a program which the
// process runs later. That it is still ours shows in the bytes of a function, read through it.
static int open_memory(const struct vm *vm, const struct mapping *mapping) {
    AUTO_FREE char *path = xasprintf("/proc/%d/mem", process_live_thread(vm->process));
    AUTO_CLOSE int memory = open(path, O_RDWR | O_CLOEXEC);
    struct object_symbol function;
    char expected[128], found[sizeof(expected)];
    bool is_ours = object_find_symbol(mapping->object, "runtime.profilealloc", &function) &&
                   object_read(mapping->object, function.address, expected, sizeof(expected)) &&
                   pread(memory, found, sizeof(found), (off_t)(function.address + mapping->bias)) == sizeof(found) &&
                   memcmp(expected, found, sizeof(found)) == 0;
    return is_ours ? TAKE_FD(memory) : -1;
}

// The runtime clears the rate as it starts, which may be after the first time here.
static void keep_profile_on(struct vm *vm, struct go_allocations *allocations) {
    int64_t rate;
    if (pread(allocations->memory_fd, &rate, sizeof(rate), (off_t)allocations->rate_address) != sizeof(rate))
        return;
    if (rate > 0) {
        allocations->rate = rate;
    } else if (rate == 0 && write_rate(allocations, (int64_t)vm->recording->alloc_period)) {
        allocations->rate = (int64_t)vm->recording->alloc_period;
        allocations->has_set_rate = true;
    }
}

static void find_new_buckets(const struct process *process, struct go_allocations *allocations) {
    uint64_t newest;
    if (!process_read(process, allocations->buckets_address, &newest, sizeof(newest)))
        return;
    struct bucket_header header;
    for (uint64_t at = newest; at && at != allocations->newest_bucket; at = header.next_of_all) {
        if (allocations->buckets.count == MAX_BUCKETS || !process_read(process, at, &header, sizeof(header)) ||
            header.type != MEMORY_PROFILE || header.stack_length > MAX_STACK)
            break;
        vector_push(&allocations->buckets, (struct go_bucket){at, header.size, header.stack_length, 0});
    }
    allocations->newest_bucket = newest;
}

static uint64_t read_count(const struct process *process, const struct go_bucket *bucket) {
    struct bucket_cycle cycles[4];
    uint64_t address = bucket->address + sizeof(struct bucket_header) + bucket->stack_length * sizeof(uint64_t);
    if (!process_read(process, address, cycles, sizeof(cycles)))
        return 0;
    uint64_t count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(cycles); i++)
        count += cycles[i].allocations;
    return count;
}

// The runtime has already given each inlined call a pc of its own.
static struct named_frame name_call(const struct process *process, uint64_t return_address) {
    const struct mapping *mapping = process_find_mapping(process, return_address - 1);
    if (!mapping || !mapping->object)
        return (struct named_frame){.kind = FRAME_GO};
    struct object_frame frames[OBJECT_MAX_INLINE_DEPTH];
    object_resolve(mapping->object, return_address - 1 - mapping->bias, frames);
    return (struct named_frame){.function = frames[0].name,
                                .file = frames[0].file,
                                .module = object_info(mapping->object)->path,
                                .line = frames[0].line,
                                .kind = FRAME_GO,
                                .inlined = frames[0].inlined};
}

static bool is_in_runtime(const struct named_frame *frame) {
    return str_starts_with(str_from(frame->function), "runtime.");
}

static void report(struct vm *vm, const struct go_allocations *allocations, const struct go_bucket *bucket,
                   uint64_t count) {
    uint64_t stack[MAX_STACK];
    size_t length = bucket->stack_length;
    if (!length || !process_read(vm->process, bucket->address + sizeof(struct bucket_header), stack, length * 8))
        return;
    AUTO_FREE struct named_frame *frames = xcalloc(length, sizeof(*frames));
    for (size_t i = 0; i < length; i++)
        frames[i] = name_call(vm->process, stack[i]);
    // The leaf is the program's own function, and not runtime.makeslice, unless the runtime allocated for itself.
    size_t leaf = 0;
    while (leaf < length && is_in_runtime(&frames[leaf]))
        leaf++;
    leaf %= length;

    struct runtime_sample sample = {
        .kind = KIND_ALLOC,
        .time_ns = (uint64_t)clock_ns(CLOCK_MONOTONIC),
        .pid = vm->process->pid,
        .tid = vm->process->pid,
        .named = frames + leaf,
        .named_count = length - leaf,
        .end = is_in_runtime(&frames[length - 1]) ? WALK_END_COMPLETE : WALK_END_TOO_DEEP,
    };
    for (uint64_t parts = MIN(count, MAX_SAMPLES_AT_ONCE); parts; parts--) {
        struct alloc_weight weight = alloc_weight_of(bucket->size, (uint64_t)allocations->rate, count / parts);
        count -= count / parts;
        sample.weight = weight.bytes;
        sample.second = weight.objects;
        runtime_emit_sample(vm->recording, &sample);
    }
}

static void read_profile(struct vm *vm, struct go_allocations *allocations, bool is_reported) {
    find_new_buckets(vm->process, allocations);
    VECTOR_FOR_EACH(bucket, &allocations->buckets) {
        uint64_t count = read_count(vm->process, bucket);
        if (count <= bucket->reported)
            continue;
        // While a cycle is being published, its count is in two places.
        uint64_t again = read_count(vm->process, bucket);
        count = MIN(count, again);
        if (count <= bucket->reported)
            continue;
        if (is_reported && allocations->rate > 0)
            report(vm, allocations, bucket, count - bucket->reported);
        bucket->reported = count;
    }
}

bool go_allocations_start(struct vm *vm, const struct mapping *mapping, struct go_allocations *allocations) {
    struct object_symbol rate, buckets;
    if (!object_find_symbol(mapping->object, "runtime.MemProfileRate", &rate) ||
        !object_find_symbol(mapping->object, "runtime.mbuckets", &buckets))
        return false;
    allocations->memory_fd = open_memory(vm, mapping);
    if (allocations->memory_fd < 0)
        return false;
    allocations->rate_address = rate.address + mapping->bias;
    allocations->buckets_address = buckets.address + mapping->bias;
    keep_profile_on(vm, allocations);
    read_profile(vm, allocations, vm->process->launched);
    return true;
}

void go_allocations_poll(struct vm *vm, struct go_allocations *allocations) {
    int64_t start = clock_ns(CLOCK_MONOTONIC), cpu_start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!allocations->buckets_address || start < allocations->next_read)
        return;
    keep_profile_on(vm, allocations);
    read_profile(vm, allocations, true);
    int64_t work = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_start;
    allocations->next_read = start + work * REST_PER_WORK;
}

void go_allocations_finish(struct vm *vm, struct go_allocations *allocations) {
    if (!allocations->buckets_address)
        return;
    if (!vm->process->exited)
        read_profile(vm, allocations, true);
    if (allocations->has_set_rate)
        write_rate(allocations, 0);
    close(allocations->memory_fd);
    vector_free(&allocations->buckets);
    *allocations = (struct go_allocations){0};
}
