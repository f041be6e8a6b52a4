// The table of processes, kept in step with what the engine reports.
#include "record/state.h"

#include "base/units.h"
#include "target/vms.h"

#include <stdio.h>

enum {
    COOKIE_SHIFT = 16 // a probe's cookie is its runtime's index, then its id
};

struct subject *subjects_find(const struct recorder *recorder, pid_t pid) {
    return map_get_pointer(&recorder->subjects, (uint64_t)pid);
}

void subjects_activate(struct recorder *recorder, struct subject *subject) {
    map_put_pointer(&recorder->active, (uint64_t)subject->target.process.pid, subject);
}

struct subject *subjects_add(struct recorder *recorder, pid_t pid, const struct subject *parent) {
    struct subject *subject = xcalloc(1, sizeof *subject);
    map_put_pointer(&recorder->subjects, (uint64_t)pid, subject);
    map_put_pointer(&recorder->active, (uint64_t)pid, subject);
    if (parent) {
        target_init_forked(&subject->target, &parent->target, pid);
    } else {
        target_init(&subject->target, &recorder->world, pid);
        subject->target.process.launched = recorder->scope == SCOPE_COMMAND;
        subject->is_held = pid == recorder->command.pid && !recorder->released_at;
        int64_t cpu_time = process_cpu_time(pid);
        subject->cpu_time = MAX(cpu_time, 0);
        if (!subject->is_held)
            target_read_mappings(&subject->target, false);
    }
    subject->usage_time = clock_ns(CLOCK_MONOTONIC);
    return subject;
}

// What goes wrong with one process among many does not end the recording, and one that has just gone needs no words.
static void tolerate(struct recorder *recorder, const struct subject *subject, struct error *error) {
    if (error && !target_is_gone(&subject->target))
        recorder_warn(recorder, error->message);
    error_free(error);
}

struct error *subjects_enrol(struct recorder *recorder, struct subject *subject, bool discovered) {
    TRY(recorder->engine_type->add_process(recorder->engine, &subject->target.process, discovered));
    subject->in_engine = true;
    return NULL;
}

static void add_probes(struct recorder *recorder, struct subject *subject) {
    struct target *target = &subject->target;
    FOR_EACH_VM(i, target) {
        struct vm_slot *slot = &target->vms[i];
        if (slot->has_probes || !runtimes[i]->list_probes)
            continue;
        slot->has_probes = true;
        struct probe probes[MAX_PROBES] = {0};
        size_t count = runtimes[i]->list_probes(&slot->vm, probes, MAX_PROBES);
        for (const struct probe *probe = probes; probe < probes + count; probe++) {
            uint32_t cookie = (uint32_t)i << COOKIE_SHIFT | probe->id;
            struct error *error = recorder->engine_type->add_probe(recorder->engine, &target->process, probe, cookie);
            tolerate(recorder, subject, error_wrap(error, "some %s events will be missing", runtimes[i]->name));
        }
    }
}

void subjects_settle(struct recorder *recorder, struct subject *subject) {
    struct target *target = &subject->target;
    if (!subject->in_engine || recorder->stopped_at)
        return;
    vms_attach(target, recorder->now);
    FOR_EACH_VM(i, target) {
        if (TAKE_LEAVING(target->vms[i].vm.drops_probes, false))
            recorder->engine_type->remove_probes(recorder->engine, &target->process);
        if (TAKE_LEAVING(target->vms[i].vm.renews_probes, false)) {
            target->vms[i].has_probes = false;
            target->is_changed = true;
        }
    }
    if (!target->is_changed)
        return;
    target->is_changed = false;
    tolerate(recorder, subject, recorder->engine_type->update_process(recorder->engine, &target->process));
    if (recorder->engine_type->add_probe)
        add_probes(recorder, subject);
}

void subjects_finish(struct recorder *recorder, struct subject *subject) {
    if (subject->is_finished)
        return;
    subject->is_finished = true;
    vms_finish(&subject->target);
    feeds_finish_process(recorder, &subject->target.process);
}

static void leave_engine(struct recorder *recorder, struct subject *subject) {
    if (subject->in_engine)
        recorder->engine_type->remove_process(recorder->engine, &subject->target.process);
    subject->in_engine = false;
}

void subjects_remove(struct recorder *recorder, struct subject *subject) {
    subjects_finish(recorder, subject);
    leave_engine(recorder, subject);
    map_remove(&recorder->subjects, (uint64_t)subject->target.process.pid);
    map_remove(&recorder->active, (uint64_t)subject->target.process.pid);
    labels_forget(subject);
    target_free(&subject->target);
    free(subject);
}

static struct subject *discover(struct recorder *recorder, pid_t pid, const struct subject *parent, const char *name) {
    struct subject *subject = subjects_add(recorder, pid, parent);
    struct process *process = &subject->target.process;
    if (name && !process->name[0])
        snprintf(process->name, sizeof process->name, "%.*s", THREAD_NAME_SIZE - 1, name);
    tolerate(recorder, subject, subjects_enrol(recorder, subject, true));
    return subject;
}

// The subject stays a little longer, to name the samples that its last moments in the kernel give.
static void on_ended(struct recorder *recorder, struct subject *subject, const struct process_event *reported) {
    struct process_event event = *reported;
    if (!event.has_status)
        event.has_status = target_exit_status(&subject->target, &event.status);
    if (event.has_status && event.pid == recorder->command.pid)
        recorder->command.status = event.status; // the ptrace engine may have reaped it
    if (subject->exit_time)
        return;
    subject->exit_time = recorder->now;
    subject->target.process.exited = true;
    subjects_finish(recorder, subject);
    record_exit(recorder, subject, &event);
    leave_engine(recorder, subject);
}

void subjects_check_alive(struct recorder *recorder, struct subject *subject) {
    if (subject->exit_time || !target_is_gone(&subject->target))
        return;
    struct process_event event = {.time_ns = (uint64_t)recorder->now, .pid = subject->target.process.pid};
    on_ended(recorder, subject, &event);
}

static void on_exec(struct recorder *recorder, struct subject *subject, const struct process_event *event) {
    if (!subject->is_held)
        subjects_finish(recorder, subject);
    subject->is_held = false;
    subject->is_finished = false;
    labels_forget(subject);
    target_exec(&subject->target, event->name);
    // An engine that finds processes reports each mapping of the new program next.
    if (!recorder->engine_type->finds_processes || event->change != PROCESS_EXECED)
        target_read_mappings(&subject->target, false);
    subjects_activate(recorder, subject);
    record_exec(recorder, subject, event);
}

static void on_fork(struct recorder *recorder, struct subject *known, const struct process_event *event) {
    if (known && !known->exit_time && !target_is_gone(&known->target))
        return; // a scan, or a sample from another CPU, came first
    if (known)
        subjects_remove(recorder, known);
    struct subject *parent = subjects_find(recorder, event->parent);
    if (parent)
        subjects_settle(recorder, parent);
    discover(recorder, event->pid, parent && !parent->is_held ? parent : NULL, event->name);
}

struct subject *subjects_find_current(struct recorder *recorder, pid_t pid) {
    struct subject *subject = subjects_find(recorder, pid);
    struct process_stat stat;
    if (subject && subject->exit_time && procfs_read_stat(pid, &stat) && subject->target.start_ticks &&
        stat.start_ticks != subject->target.start_ticks)
        subjects_remove(recorder, TAKE(subject));
    return subject;
}

static struct subject *find_or_discover(struct recorder *recorder, pid_t pid, const char *name) {
    struct subject *subject = subjects_find_current(recorder, pid);
    return subject ? subject : discover(recorder, pid, NULL, name);
}

void subjects_on_event(void *context, const struct process_event *event) {
    struct recorder *recorder = context;
    struct subject *subject = subjects_find(recorder, event->pid);
    if (subject)
        subjects_activate(recorder, subject);
    switch (event->change) {
    case PROCESS_FORKED:
        on_fork(recorder, subject, event);
        break;
    case PROCESS_EXECED:
        on_exec(recorder, find_or_discover(recorder, event->pid, event->name), event);
        break;
    case PROCESS_MAPPED:
        target_add_mapping(&find_or_discover(recorder, event->pid, NULL)->target, &event->mapping);
        break;
    case PROCESS_STALE:
        subject = subjects_for_sample(recorder, event->pid, NULL, event->time_ns);
        if (subject) {
            target_read_mappings(&subject->target, false);
            subjects_settle(recorder, subject);
        }
        break;
    case PROCESS_EXITING:
        if (subject)
            subjects_finish(recorder, subject);
        break;
    case PROCESS_EXITED:
        if (subject)
            on_ended(recorder, subject, event);
        break;
    }
}

struct subject *subjects_for_sample(struct recorder *recorder, pid_t pid, const char *name, uint64_t time) {
    struct subject *subject = find_or_discover(recorder, pid, name);
    if (UNLIKELY(subject->is_held)) {
        if (!recorder->released_at || (int64_t)time <= recorder->released_at)
            return NULL;
        on_exec(recorder, subject, &(struct process_event){.change = PROCESS_STALE, .time_ns = time, .pid = pid});
    }
    // The engine hears of a runtime before this sample is named, which may be slow the first time.
    if (UNLIKELY(subject->target.wants_attach)) {
        vms_attach(&subject->target, recorder->now);
        subjects_settle(recorder, subject);
    }
    return subject;
}

void subjects_on_probe(void *context, const struct probe_hit *hit) {
    struct subject *subject = subjects_find(context, hit->pid);
    size_t index = hit->cookie >> COOKIE_SHIFT;
    if (!subject || index >= RUNTIME_COUNT || subject->target.vms[index].result != ATTACH_DONE ||
        !runtimes[index]->probe_hit)
        return;
    struct probe_hit own = *hit;
    own.cookie = (uint16_t)hit->cookie;
    runtimes[index]->probe_hit(&subject->target.vms[index].vm, &own);
}
