// A hook describes a sample in a job and hands it to the walker by a tail call. The two are separate BPF objects,
// so that a runtime's steps are verified only when a process needs them. Both use the maps declared here.
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "engine/bpf/shared.h"
#include "walk/state.h"

#define RULE_CACHE_SIZE 2048

struct cached_rule {
    uint64_t address;
    uint32_t mappings;
    struct walk_code code;
};

// `owner` is 0 for a free job, the thread's tag while the walker has yet to take it, and then this.
#define JOB_WALKING 1

struct job {
    uint64_t owner;
    uint64_t stack_top; // of the main thread
    uint32_t mapping_nodes;
    uint32_t revision; // of `walk.process`
    uint32_t ring_size;
    uint32_t walks;
    uint16_t has_user_stack;
    uint16_t is_starting;
    struct bpf_stack_record record;
    union {
        uint64_t kernel[MAX_KERNEL_FRAMES];
        struct bpf_probe_values probe;
    } prefix;
    struct walk walk;
    uint8_t overflow[8192]; // a remainder is written right after the last frame
    struct cached_rule rules[RULE_CACHE_SIZE];
};

#define MAP(name, kind, flags, entries, key_type, value_type) \
    struct {                                                  \
        __uint(type, BPF_MAP_TYPE_##kind);                    \
        __uint(map_flags, flags);                             \
        __uint(max_entries, entries);                         \
        __uint(key_size, sizeof(key_type));                   \
        __uint(value_size, sizeof(value_type));               \
    } name SEC(".maps")

// The engine sets the sizes of these two.
MAP(jobs, ARRAY, 0, 1, uint32_t, struct job);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} ring SEC(".maps");

MAP(nodes, HASH, BPF_F_NO_PREALLOC, 65536, uint32_t, union bpf_node);

MAP(status, ARRAY, BPF_F_MMAPABLE, 1, uint32_t, struct bpf_status);

char licence[] SEC("license") = "Dual MIT/GPL";

WALK_INLINE bool walk_read(struct walk *walk, uint64_t address, void *buffer, uint32_t size) {
    (void)walk;
    return bpf_probe_read_user(buffer, size, (const void *)address) == 0;
}

WALK_INLINE struct job *job_at(uint32_t index) {
    return bpf_map_lookup_elem(&jobs, &index);
}

WALK_INLINE uint32_t first_job_of_cpu(void) {
    return bpf_get_smp_processor_id() * JOBS_PER_CPU;
}

WALK_INLINE uint64_t job_tag(void) {
    return bpf_get_current_pid_tgid();
}

WALK_INLINE struct bpf_status *status_totals(void) {
    uint32_t zero = 0;
    return bpf_map_lookup_elem(&status, &zero);
}

WALK_INLINE void count_lost(void) {
    struct bpf_status *totals = status_totals();
    if (totals)
        __sync_fetch_and_add(&totals->lost, 1);
}

// The last sixteenth is kept for the small records that say what ended.
#define RING_TOO_FULL 15

// How full the ring is, in sixteenths.
WALK_INLINE uint64_t ring_fullness(struct job *job) {
    if (job->ring_size == 0)
        job->ring_size = (uint32_t)bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE);
    return 16 * bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) / job->ring_size;
}

// Waking the engine costs more than a sample, so it is left to come by itself until the ring is filling.
WALK_INLINE uint64_t ring_wake_flags(uint64_t fullness) {
    return fullness >= 4 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}
