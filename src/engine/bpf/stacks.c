#include "engine/bpf/stacks.h"

#include "engine/bpf/syscalls_x86_64.h"
#include "target/unwind.h"

#include <string.h>

enum {
    PAGE_BYTES = 4096
};

static struct raw_sample sample_of(const struct bpf_record *record) {
    return (struct raw_sample){
        .time_ns = record->time_ns, .pid = (pid_t)record->pid, .tid = (pid_t)record->tid, .thread_name = record->name};
}

// A page that was not in memory had not been used for some time, so it is taken to be still as it was.
static void fill_absent_pages(const struct process *process, uint32_t absent_pages, uint64_t start, char *bytes,
                              size_t size) {
    for (size_t offset = 0; offset < size && absent_pages != 0; absent_pages >>= 1) {
        size_t length = MIN(size - offset, PAGE_BYTES - (start + offset) % PAGE_BYTES);
        if (absent_pages & 1)
            process_read(process, start + offset, bytes + offset, length);
        offset += length;
    }
}

// Walks the rest of a stack that the kernel had no table for.
static void finish_walk(struct stack_space *space, struct image *image, const struct bpf_stack_record *record,
                        struct raw_sample *sample) {
    const struct walk_registers *registers = (const struct walk_registers *)(sample->frames + sample->frame_count);
    struct stack_copy stack = {remainder_start(registers->general[WALK_RSP]), registers + 1,
                               record->remainder_size - sizeof *registers};
    AUTO_FREE char *filled = record->absent_pages != 0 ? xmalloc(stack.size) : NULL;
    if (filled) {
        stack.bytes = memcpy(filled, stack.bytes, stack.size);
        fill_absent_pages(image->process, record->absent_pages, stack.address, filled, stack.size);
    }
    size_t added = 0;
    memcpy(space->frames, sample->frames, sample->frame_count * sizeof *sample->frames);
    sample->end = process_walk_copy(image->process, registers, stack, space->frames + sample->frame_count,
                                    WALK_MAX_FRAMES - sample->frame_count, &added);
    sample->frames = space->frames;
    sample->frame_count += added;
}

// A sweep's stacks lack the scheduler's own frames, as /proc/PID/stack does. This makes the tracepoints' the same.
static void drop_scheduler(struct stack_space *space, const volatile struct bpf_status *status,
                           struct raw_sample *sample) {
    uint64_t start = status->scheduler_start;
    uint64_t end = status->scheduler_end;
    bool is_past_tracing = false;
    size_t count = 0;
    for (size_t i = 0; i < sample->kernel_count; i++) {
        bool is_scheduler = sample->kernel[i] >= start && sample->kernel[i] < end;
        if (is_past_tracing && !is_scheduler)
            space->kernel[count++] = sample->kernel[i];
        is_past_tracing |= is_scheduler;
    }
    if (is_past_tracing) {
        sample->kernel = space->kernel;
        sample->kernel_count = count;
    }
}

struct raw_sample stack_unpack(struct stack_space *space, struct images *images, struct image *image,
                               const struct bpf_stack_record *record) {
    struct raw_sample sample = sample_of(&record->head);
    sample.kernel = (const uint64_t *)(record + 1);
    sample.kernel_count = record->prefix_size / sizeof *sample.kernel;
    sample.frames = (const struct walk_frame *)(sample.kernel + sample.kernel_count);
    sample.frame_count = record->frame_count;
    sample.end = record->end;
    if (record->head.type == RECORD_WAIT_BEGIN || record->head.type == RECORD_WAIT)
        drop_scheduler(space, images->programs->status, &sample);
    size_t stale = images_note_walk(images, image, record, sample.frames);
    if (stale != SIZE_MAX) {
        sample.frame_count = stale + 1;
        sample.end = WALK_END_UNKNOWN_CODE;
    } else if (record->remainder_size > 0) {
        finish_walk(space, image, record, &sample);
    }
    // Halfway through an exec the old stack is gone and the new one has not begun.
    if (sample.end != WALK_END_COMPLETE && syscall_is_exec(record->head.syscall)) {
        sample.frame_count = 0;
        sample.end = WALK_END_COMPLETE;
    }
    return sample;
}

static bool read_process(void *process, uint64_t address, void *buffer, size_t size) {
    return process_read(process, address, buffer, size);
}

static void find_process_code(void *process, uint64_t address, struct walk_code *code) {
    process_find_code(process, address, code);
}

struct raw_sample stack_walk_sleeper(struct stack_space *space, struct process *process,
                                     const struct bpf_sleeper_record *record) {
    struct walk_request request = {
        .source = {process, read_process, find_process_code},
        .process = process->walk,
        .registers = record->registers,
        .tid = record->inner_tid,
    };
    struct raw_sample sample = sample_of(&record->head);
    sample.kernel = record->kernel;
    sample.kernel_count = record->kernel_count;
    sample.frames = space->frames;
    sample.end = walk_stack(&request, space->frames, WALK_MAX_FRAMES, &sample.frame_count);
    return sample;
}
