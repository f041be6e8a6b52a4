// Probes in a process's code: one program, which finds what to capture by the cookie of the place that was hit.
#pragma once

#include "engine/bpf/kernel/targets.h"

MAP(probes, HASH, BPF_F_NO_PREALLOC, 16384, uint64_t, struct bpf_probe);

WALK_INLINE uint64_t operand_register(const struct walk_registers *registers, uint8_t reg) {
    return reg < WALK_REGISTER_COUNT ? registers->general[walk_bounded(reg, WALK_REGISTER_COUNT)] : 0;
}

WALK_FUNCTION int capture_operand(const struct bpf_operand *operand, const struct walk_registers *registers,
                                  uint64_t *result) {
    WALK_REQUIRE(operand);
    WALK_REQUIRE(registers);
    WALK_REQUIRE(result);
    uint64_t value = (uint64_t)operand->offset + operand_register(registers, operand->reg);
    if (operand->kind == OPERAND_MEMORY) {
        uint64_t address = value + (operand_register(registers, operand->index) << (operand->scale & 3));
        value = 0;
        bpf_probe_read_user(&value, walk_bounded(operand->size, sizeof value + 1), (const void *)address);
    }
    uint32_t spare_bits = (64 - 8 * operand->size) & 63;
    value <<= spare_bits;
    *result = operand->is_signed ? (uint64_t)((int64_t)value >> spare_bits) : value >> spare_bits;
    return 0;
}

WALK_FUNCTION int capture_read(const struct bpf_probe_read *read, struct bpf_probe_values *values, uint32_t place) {
    WALK_REQUIRE(read);
    WALK_REQUIRE(values);
    uint64_t index = walk_bounded(place, BPF_PROBE_READS);
    uint64_t address = (uint64_t)read->offsets[0];
    values->sizes[index] = 0;
    values->addresses[index] = 0;
    if (read->size == 0)
        return 0;
    if (read->argument < BPF_PROBE_ARGUMENTS)
        address += values->arguments[walk_bounded(read->argument, BPF_PROBE_ARGUMENTS)];
    for (uint32_t hop = 0; hop < BPF_PROBE_HOPS && hop < read->hops; hop++) {
        if (bpf_probe_read_user(&address, sizeof address, (const void *)address) != 0)
            return 0;
        address += (uint64_t)read->offsets[hop + 1];
    }
    values->addresses[index] = address;
    values->wanted[index] = (uint16_t)(read->size | (read->is_string ? READ_IS_STRING : 0));
    uint64_t size = walk_bounded(read->size, BPF_PROBE_READ_SIZE + 1);
    if (read->is_string) {
        long length = bpf_probe_read_user_str(values->bytes[index], size, (const void *)address);
        values->sizes[index] = length > 0 ? (uint16_t)length : 0;
    } else if (bpf_probe_read_user(values->bytes[index], size, (const void *)address) == 0) {
        values->sizes[index] = (uint16_t)size;
    }
    return 0;
}

WALK_INLINE bool is_within_rate(struct bpf_probe *probe, uint64_t now) {
    uint64_t second = now / 1000000000;
    if (probe->second != second) {
        probe->second = second;
        probe->hits = 0;
    }
    if (++probe->hits <= BPF_PROBE_RATE)
        return true;
    struct bpf_status *totals = status_totals();
    if (totals)
        __sync_fetch_and_add(&totals->dropped_hits, 1);
    return false;
}

WALK_INLINE void send_without_stack(struct job *job) {
    struct bpf_stack_record *record = &job->record;
    record->frame_count = 0;
    record->remainder_size = 0;
    record->cost_ns = 0;
    record->end = WALK_END_COMPLETE;
    uint64_t fullness = ring_fullness(job);
    if (fullness >= RING_TOO_FULL ||
        bpf_ringbuf_output(&ring, record, sizeof *record + sizeof job->prefix.probe, ring_wake_flags(fullness)) != 0)
        count_lost();
    job->owner = 0;
}

SEC("uprobe")
int on_probe(void *context) {
    uint64_t now = bpf_ktime_get_ns();
    uint64_t site = bpf_get_attach_cookie(context);
    struct bpf_probe *probe = bpf_map_lookup_elem(&probes, &site);
    struct task_struct *task = bpf_get_current_task_btf();
    uint32_t pid = pid_of(task);
    struct bpf_image *image = probe && probe->pid == pid ? target_image(task, pid) : 0;
    struct job *job = image && is_within_rate(probe, now) ? claim_job() : 0;
    if (!job)
        return 0;
    describe_task(&job->record.head, RECORD_PROBE, task, pid, now);
    job->record.head.value = probe->cookie;
    prepare_walk(job, task, image);

    struct bpf_probe_values *values = &job->prefix.probe;
    for (uint32_t i = 0; i < BPF_PROBE_ARGUMENTS; i++)
        capture_operand(&probe->operands[i], &job->walk.registers, &values->arguments[i]);
    for (uint32_t i = 0; i < BPF_PROBE_READS; i++)
        capture_read(&probe->reads[i], values, i);
    job->record.prefix_size = sizeof *values;
    if (probe->with_stack)
        start_walk(job, context, &probe_walkers);
    else
        send_without_stack(job);
    return 0;
}
