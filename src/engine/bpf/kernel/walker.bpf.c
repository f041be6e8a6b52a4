// Walks the stack of the current thread for a job, and sends the record. Built once for each runtime.
#include "engine/bpf/kernel/job.h"
#include "walk/driver.h"

#define PAGE_BYTES 4096
#define FRAMES_BYTES (WALK_MAX_FRAMES * sizeof(struct walk_frame))
#define TAIL_BYTES (FRAMES_BYTES + sizeof((struct job *)0)->overflow)

_Static_assert(__builtin_offsetof(struct job, walk.frames) + FRAMES_BYTES == __builtin_offsetof(struct job, overflow),
               "the overflow must follow the frames");
_Static_assert(sizeof(struct bpf_stack_record) + sizeof((struct job *)0)->prefix <= WALK_WINDOW_SIZE &&
                   __builtin_offsetof(struct walk, window) + WALK_WINDOW_SIZE ==
                       __builtin_offsetof(struct walk, frames),
               "a record's head must fit just before the frames");

// `step` if `key` <= `target`, else 0. A branch here would double the verifier's work at each step of a search.
WALK_INLINE uint64_t step_if_at_most(uint64_t key, uint64_t target, uint64_t step) {
    int64_t difference = (int64_t)(key - target - 1);
    __asm__ volatile("" : "+r"(difference));
    uint64_t one_or_zero = (uint64_t)difference >> 63;
    __asm__ volatile("" : "+r"(one_or_zero));
    // The compiler must not see which bits are set, or it adds with an OR, whose bounds older verifiers lose.
    uint64_t taken = one_or_zero * step;
    __asm__ volatile("" : "+r"(taken));
    return taken;
}

// Finds the last row of a node that starts at or before `pc`.
WALK_FUNCTION int search_rows(uint32_t id, uint32_t pc, struct unwind_rule *rule) {
    WALK_REQUIRE(rule);
    const union bpf_node *node = bpf_map_lookup_elem(&nodes, &id);
    if (!node)
        return false;
    uint64_t index = step_if_at_most(node->rows[NODE_ROWS - 256].pc, pc, NODE_ROWS - 256);
#pragma unroll
    for (uint64_t step = 128; step > 0; step /= 2)
        index += step_if_at_most(node->rows[index + step].pc, pc, step);
    *rule = node->rows[index].pc <= pc ? node->rows[index].rule : (struct unwind_rule){0};
    return true;
}

// Finds the last mapping of a node that starts at or before `address`, or else its first.
WALK_FUNCTION int search_mappings(uint32_t id, uint64_t address, struct bpf_mapping *mapping) {
    WALK_REQUIRE(mapping);
    const union bpf_node *node = bpf_map_lookup_elem(&nodes, &id);
    if (!node)
        return false;
    // Halving keeps the filler and any address apart by less than 2^63.
    uint64_t index = step_if_at_most(node->mappings[NODE_MAPPINGS - 64].start / 2, address / 2, NODE_MAPPINGS - 64);
#pragma unroll
    for (uint64_t step = 32; step > 0; step /= 2)
        index += step_if_at_most(node->mappings[index + step].start / 2, address / 2, step);
    *mapping = node->mappings[index];
    return true;
}

WALK_INLINE enum walk_code_kind look_up_code(const struct job *job, uint64_t address, struct unwind_rule *rule) {
    struct bpf_mapping mapping = {0};
    for (uint32_t i = 0; i < MAX_MAPPING_NODES && i < job->mapping_nodes && address >= mapping.end; i++) {
        if (!search_mappings(job->record.mappings + i, address, &mapping))
            return WALK_CODE_UNKNOWN;
    }
    if (address < mapping.start || address >= mapping.end)
        return WALK_CODE_UNKNOWN;
    uint64_t pc = address - mapping.base;
    uint32_t id = mapping.root;
    if (id == 0 || pc >= UINT32_MAX)
        return mapping.kind;
    for (int level = 0; level < NODE_LEVELS && search_rows(id, (uint32_t)pc, rule); level++) {
        if (rule->kind != NODE_LINK)
            return WALK_CODE_FILE;
        id = (uint32_t)rule->offset;
    }
    *rule = (struct unwind_rule){0};
    return WALK_CODE_UNKNOWN;
}

WALK_INLINE struct cached_rule *cache_place(struct job *job, uint64_t address) {
    uint64_t hash = (address + job->record.mappings) * 0x9e3779b97f4a7c15 >> 40;
    return &job->rules[hash % RULE_CACHE_SIZE];
}

WALK_FUNCTION int walk_find_code(struct walk *walk, uint64_t address, struct walk_code *code) {
    WALK_REQUIRE(walk);
    WALK_REQUIRE(code);
    struct job *job = job_at(walk->job);
    WALK_REQUIRE(job);
    struct cached_rule *cached = cache_place(job, address);
    if (cached->address != address || cached->mappings != job->record.mappings) {
        cached->code.rule = (struct unwind_rule){0};
        cached->code.kind = look_up_code(job, address, &cached->code.rule);
        cached->address = address;
        cached->mappings = job->record.mappings;
    }
    *code = cached->code;
    return (int)code->kind;
}

WALK_INLINE void walk_locate(struct walk *walk) {
    struct job *job = job_at(walk->job);
    if (!job)
        return;
    uint64_t address = walk->pc - walk->is_return;
    const struct cached_rule *cached = cache_place(job, address);
    if (cached->address == address && cached->mappings == job->record.mappings)
        walk->code = cached->code;
    else
        walk_find_code(walk, address, &walk->code);
}

struct loop {
    struct walk *walk;
};

static long advance(uint32_t iteration, struct loop *loop) {
    (void)iteration;
    return !walk_advance(loop->walk);
}

WALK_INLINE uint8_t *tail_of(struct job *job) {
    return (uint8_t *)job->walk.frames;
}

// Appends the stack from `address` to the end of its page, and returns how many bytes that was. A page that cannot
// be read ends the copy, unless it is known to lie below the top of the stack.
WALK_FUNCTION int append_stack_page(struct job *job, uint64_t address, uint64_t top, uint32_t page) {
    WALK_REQUIRE(job);
    const uint64_t largest_stack = 64 << 20;
    uint64_t offset = job->record.frame_count * sizeof(struct walk_frame) + job->record.remainder_size;
    uint64_t size = walk_bounded(PAGE_BYTES - address % PAGE_BYTES, PAGE_BYTES + 1);
    __asm__ volatile("" : "+r"(offset));
    if (offset > TAIL_BYTES - PAGE_BYTES)
        return 0;
    if (bpf_probe_read_user(tail_of(job) + offset, size, (const void *)address) != 0) {
        if (top - address > largest_stack)
            return 0;
        job->record.absent_pages |= 1U << page;
    }
    job->record.remainder_size += size;
    return (int)size;
}

// Appends what the engine needs to finish the walk once it has the missing table.
WALK_FUNCTION int append_remainder(struct job *job, uint32_t most_pages) {
    WALK_REQUIRE(job);
    const struct walk *walk = &job->walk;
    uint64_t offset = walk_bounded(job->record.frame_count, WALK_MAX_FRAMES) * sizeof(struct walk_frame);
    *(struct walk_registers *)(tail_of(job) + offset) = walk->registers;
    job->record.remainder_size = sizeof walk->registers;
    job->record.absent_pages = 0;
    // A thread's own data lies just above its stack.
    uint64_t address = remainder_start(walk->sp);
    uint64_t top = walk->registers.thread_pointer > address ? walk->registers.thread_pointer : job->stack_top;
    for (uint32_t page = 0; page < TAIL_BYTES / PAGE_BYTES && page < most_pages; page++) {
        int size = append_stack_page(job, address, top, page);
        if (size == 0 || top - address < (uint32_t)size)
            break;
        address += (uint32_t)size;
    }
    return 0;
}

// Leaves the frame that the walk stopped at to the engine, which can bring in pages and may know a runtime by then.
WALK_INLINE void leave_last_frame(struct walk *walk) {
    const struct walk_frame *last = &walk->frames[walk_bounded(walk->frame_count - 1, WALK_MAX_FRAMES)];
    if (walk->frame_count > 0 && last->type == WALK_FRAME_NATIVE && last->address == walk->pc) {
        walk->frame_count--;
        walk->end = WALK_END_UNKNOWN_CODE;
    }
}

// The record is put together in place: its head goes just before the frames, over the window that the walk is done
// with.
WALK_INLINE void send(struct job *job, uint64_t fullness) {
    struct bpf_stack_record *record = &job->record;
    uint64_t prefix_size = walk_bounded(record->prefix_size, sizeof job->prefix + 1);
    uint64_t tail_size =
        walk_bounded(record->frame_count * sizeof(struct walk_frame) + record->remainder_size, TAIL_BYTES + 1);
    uint64_t gap = walk_bounded(WALK_WINDOW_SIZE - sizeof *record - prefix_size, WALK_WINDOW_SIZE - sizeof *record + 1);
    uint8_t *start = (uint8_t *)job->walk.window + gap;
    if (prefix_size > 0)
        bpf_probe_read_kernel(start + sizeof *record, prefix_size, &job->prefix);
    // Reading the clock has a cost of its own, so one walk in eight is timed and stands for all.
    record->cost_ns = ++job->walks % 8 == 0 ? 8 * (uint32_t)(bpf_ktime_get_ns() - record->head.time_ns) : 0;
    *(struct bpf_stack_record *)start = *record;
    // A process with no mappings yet waits for the engine to notice it.
    bool is_urgent = job->has_user_stack && record->mappings == 0;
    uint64_t size = walk_bounded(sizeof *record + prefix_size + tail_size, WALK_WINDOW_SIZE + TAIL_BYTES + 1);
    if (bpf_ringbuf_output(&ring, start, size, is_urgent ? BPF_RB_FORCE_WAKEUP : ring_wake_flags(fullness)) != 0)
        count_lost();
}

WALK_INLINE void run(struct job *job, uint32_t index) {
    struct walk *walk = &job->walk;
    uint64_t fullness = ring_fullness(job);
    if (fullness >= RING_TOO_FULL) {
        count_lost();
        return;
    }
    walk->job = index;
    walk->frame_count = 0;
    walk->end = WALK_END_COMPLETE;
    if (job->has_user_stack) {
        struct loop loop = {walk};
        walk_begin(walk);
        bpf_loop(WALK_MAX_ADVANCES, advance, &loop, 0);
        if (walk->end == WALK_END_UNREADABLE || (walk->end == WALK_END_NO_UNWIND_INFO && job->is_starting))
            leave_last_frame(walk);
        walk_finish(walk);
    }
    job->record.end = walk->end;
    job->record.frame_count = (uint16_t)walk->frame_count;
    job->record.remainder_size = 0;
    if (walk->end == WALK_END_UNKNOWN_CODE && fullness < 13)
        append_remainder(job, fullness < 8 ? UINT32_MAX : 3);
    send(job, fullness);
}

WALK_INLINE int run_claimed_job(void) {
    uint64_t tag = job_tag();
    uint32_t index = first_job_of_cpu() + JOBS_PER_CPU - 1;
    for (int i = 1; i < JOBS_PER_CPU - 1; i++) {
        const struct job *candidate = job_at(index);
        if (candidate && candidate->owner != tag)
            index--;
    }
    __asm__ volatile("" : "+r"(index));
    struct job *job = job_at(index);
    if (job && __sync_val_compare_and_swap(&job->owner, tag, JOB_WALKING) == tag) {
        run(job, index);
        job->owner = 0;
    }
    return 0;
}

// A tail call stays within one type of program, so each type has its entry.

SEC("perf_event")
int walk_timer(void *context) {
    (void)context;
    uint32_t index = first_job_of_cpu();
    struct job *job = job_at(index);
    if (job)
        run(job, index);
    return 0;
}

SEC("raw_tp")
int walk_tracepoint(void *context) {
    (void)context;
    return run_claimed_job();
}

SEC("uprobe")
int walk_probe(void *context) {
    (void)context;
    return run_claimed_job();
}
