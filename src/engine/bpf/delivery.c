#include "engine/bpf/delivery.h"

#include "base/units.h"

#define REREAD_INTERVAL_NS (250 * (uint64_t)MILLISECOND)

void delivery_warn(struct delivery *delivery, struct error *error) {
    if (error)
        delivery->sink.warn(delivery->sink.context, error->message);
    error_free(error);
}

void delivery_send_changes(struct delivery *delivery) {
    delivery_warn(delivery, images_flush(&delivery->images));
    delivery_warn(delivery, probes_attach(&delivery->probes));
}

static void announce(struct delivery *delivery, const struct process_event *event) {
    delivery->announcements++;
    delivery->sink.process(delivery->sink.context, event);
}

static void doubt_mappings(struct delivery *delivery, struct image *image, uint64_t time_ns) {
    image->reread_ns = time_ns;
    announce(delivery,
             &(struct process_event){.change = PROCESS_STALE, .time_ns = time_ns, .pid = image->process->pid});
}

static void deliver_change(struct delivery *delivery, const struct process_event *event) {
    struct image *image = images_find(&delivery->images, event->pid);
    if (!image)
        return;
    if (event->change == PROCESS_EXECED) {
        images_note_exec(&delivery->images, image);
        probes_remove(&delivery->probes, event->pid);
        waits_finish(&delivery->waits, event->pid, event->time_ns);
    } else {
        images_note_mapping(&delivery->images, image, &event->mapping, event->time_ns);
    }
    announce(delivery, event);
}

static void deliver_changes(struct delivery *delivery, uint64_t time_ns) {
    for (const struct process_event *event; (event = sideband_take(&delivery->sideband, time_ns));)
        deliver_change(delivery, event);
}

static void announce_new(struct delivery *delivery, const struct bpf_record *record, pid_t parent) {
    announce(delivery, &(struct process_event){.change = PROCESS_FORKED,
                                               .time_ns = record->time_ns,
                                               .pid = (pid_t)record->pid,
                                               .parent = parent,
                                               .name = parent != 0 ? record->name : NULL});
}

static void deliver_fork(struct delivery *delivery, const struct bpf_record *record) {
    pid_t parent = (pid_t)record->value;
    if (!images_find(&delivery->images, (pid_t)record->pid))
        announce_new(delivery, record, images_find(&delivery->images, parent) ? parent : 0);
}

static void deliver_exit(struct delivery *delivery, const struct bpf_record *record) {
    struct image *image = images_find(&delivery->images, (pid_t)record->pid);
    if (!image)
        return;
    image->has_exited = true;
    waits_finish(&delivery->waits, (pid_t)record->pid, record->time_ns);
    announce(delivery, &(struct process_event){.change = PROCESS_EXITED,
                                               .time_ns = record->time_ns,
                                               .pid = (pid_t)record->pid,
                                               .has_status = true,
                                               .status = (int)record->value,
                                               .out_of_memory = record->weight != 0});
}

static void emit(struct delivery *delivery, struct raw_sample *sample, enum sample_kind kind) {
    sample->kind = kind;
    if (kinds_have(delivery->kinds, kind))
        delivery->sink.sample(delivery->sink.context, sample);
}

static void deliver_hit(struct delivery *delivery, const struct process *process, const struct bpf_stack_record *record,
                        const struct raw_sample *stack) {
    struct probe_hit hit = {
        .cookie = (uint32_t)record->head.value,
        .time_ns = stack->time_ns,
        .pid = stack->pid,
        .tid = stack->tid,
        .frames = stack->frames,
        .frame_count = stack->frame_count,
        .end = stack->end,
    };
    struct bpf_probe_values values = *(const struct bpf_probe_values *)(record + 1);
    probe_values_unpack(&values, process, &hit);
    delivery->sink.probe(delivery->sink.context, &hit);
}

static void count_stack(struct delivery *delivery, const struct bpf_stack_record *record) {
    const struct bpf_record *head = &record->head;
    delivery->walks++;
    delivery->remainders += record->remainder_size > 0;
    delivery->walking_ns += record->cost_ns;
    delivery->interrupts += head->type == RECORD_CPU || head->type == RECORD_PROBE;
    bool is_wait = head->type == RECORD_WAIT_BEGIN || head->type == RECORD_WAIT;
    if (head->type == RECORD_CPU && !delivery->adopts)
        switch_count_note_thread(&delivery->switches, (pid_t)head->tid, head->value);
    else if (is_wait && !delivery->images.uses_trigger[TRIGGER_TIMER])
        delivery->switches.total += head->weight;
}

static void deliver_stack(struct delivery *delivery, const struct bpf_stack_record *record) {
    const struct bpf_record *head = &record->head;
    count_stack(delivery, record);
    if (delivery->adopts && !images_find(&delivery->images, (pid_t)head->pid))
        announce_new(delivery, head, 0);
    struct image *image = images_find(&delivery->images, (pid_t)head->pid);
    if (!image)
        return;
    struct raw_sample sample = stack_unpack(&delivery->space, &delivery->images, image, record);
    // Naming a new file's frames may take a while, and the kernel should not go without its table meanwhile.
    if (image->is_queued && sideband_is_empty(&delivery->sideband))
        delivery_warn(delivery, images_flush(&delivery->images));
    bool has_doubt = sample.end == WALK_END_UNKNOWN_CODE && head->time_ns > image->reread_ns + REREAD_INTERVAL_NS;
    sample.weight = head->weight;
    if (head->type == RECORD_CPU) {
        emit(delivery, &sample, KIND_CPU);
        emit(delivery, &sample, KIND_WALL);
    } else if (head->type == RECORD_WAIT_BEGIN) {
        waits_begin(&delivery->waits, head, &sample);
    } else if (head->type == RECORD_WAIT) {
        waits_add_whole(&delivery->waits, record, &sample);
    } else if (head->type == RECORD_IO) {
        sample.time_ns = record->since_ns;
        sample.waiting = WAITING_IO;
        sample.second = head->value;
        emit(delivery, &sample, KIND_IO);
    } else {
        deliver_hit(delivery, image->process, record, &sample);
    }
    if (has_doubt && (image = images_find(&delivery->images, (pid_t)head->pid)))
        doubt_mappings(delivery, image, head->time_ns);
}

static void deliver_sleeper(struct delivery *delivery, const struct bpf_sleeper_record *record) {
    struct image *image = images_find(&delivery->images, (pid_t)record->head.pid);
    if (!image)
        return;
    if (record->is_walked && record->io_since_ns == 0) {
        waits_claim(&delivery->waits, &record->head, NULL, 0);
        return;
    }
    struct raw_sample sample = stack_walk_sleeper(&delivery->space, image->process, record);
    if (record->io_since_ns == 0) {
        waits_claim(&delivery->waits, &record->head, &sample, (uint64_t)clock_ns(CLOCK_MONOTONIC));
        return;
    }
    sample.time_ns = record->io_since_ns;
    sample.weight = record->head.time_ns - record->io_since_ns;
    sample.waiting = WAITING_IO;
    emit(delivery, &sample, KIND_IO);
}

static void deliver_record(struct delivery *delivery, const struct bpf_record *record) {
    bool is_late = delivery->stopped_ns != 0 && record->time_ns > delivery->stopped_ns;
    if (record->type == RECORD_WAIT_END)
        waits_end(&delivery->waits, record);
    else if (record->type == RECORD_EXIT)
        deliver_exit(delivery, record);
    else if (is_late)
        return;
    else if (record->type == RECORD_FORK)
        deliver_fork(delivery, record);
    else if (record->type == RECORD_SLEEPER)
        deliver_sleeper(delivery, (const struct bpf_sleeper_record *)record);
    else
        deliver_stack(delivery, (const struct bpf_stack_record *)record);
}

static void doubt_all_mappings(struct delivery *delivery, uint64_t time_ns) {
    AUTO_VECTOR pid_vector pids = {0};
    images_list(&delivery->images, &pids);
    VECTOR_FOR_EACH(pid, &pids) {
        struct image *image = images_find(&delivery->images, *pid);
        if (image)
            doubt_mappings(delivery, image, time_ns);
    }
}

uint64_t delivery_drain(struct delivery *delivery) {
    // In this order, every mapping that a record up to `end` has met is in the queue, and the fork of every process
    // that changed before `now` is in the ring.
    uint64_t now = (uint64_t)clock_ns(CLOCK_MONOTONIC);
    uint64_t end = record_ring_end(&delivery->ring);
    sideband_collect(&delivery->sideband);
    uint64_t reached = 0;
    for (const struct bpf_record *record; (record = record_ring_next(&delivery->ring, end));) {
        reached = record->time_ns;
        deliver_changes(delivery, reached);
        deliver_record(delivery, record);
    }
    if (delivery->ring.next < end)
        return reached;
    deliver_changes(delivery, now);
    if (delivery->sideband.has_lost) {
        delivery->sideband.has_lost = false;
        doubt_all_mappings(delivery, now);
    }
    return now;
}
