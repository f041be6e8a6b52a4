// The labels of processes and threads, worked out once and kept until a name changes.
#include "record/state.h"

#include "base/units.h"
#include "target/vms.h"

#include <stdio.h>

#define NAME_LIFETIME SECOND
#define CONTINUOUS_NAME_LIFETIME (5 * SECOND)
#define YOUNG_NAME_LIFETIME (20 * MILLISECOND) // threads name themselves as they start
#define IDLE_THREAD_LIFETIME (10 * SECOND)

enum {
    STATE_SLOTS = 6
};

struct thread {
    labels_id labels;
    pid_t inner_tid; // 0 until needed
    int64_t first_seen, named_at;
    char kernel_name[THREAD_NAME_SIZE];
    struct {
        const char *state;
        labels_id labels;
    } by_state[STATE_SLOTS];
};

// A scope is a login session or a container, and a user manager holds a whole desktop: neither names a service.
static struct str service_of(const struct target *target) {
    struct str unit = str_from(target->placement.unit);
    if (str_take_suffix(&unit, ".service") && !str_starts_with(unit, "user@") && !target->process.launched)
        return unit;
    return str_from(target->process.name);
}

labels_id labels_of_process(struct recorder *recorder, struct subject *subject) {
    if (subject->labels)
        return subject->labels;
    struct profile *profile = recorder->profile;
    const struct target *target = &subject->target;
    char pid[16];
    snprintf(pid, sizeof pid, "%d", target->process.pid);
    const struct str built_in[][2] = {
        {STR("process"), str_from(target->process.name)},
        {STR("pid"), str_from(pid)},
        {STR("host"), str_from(recorder->host)},
        {STR("unit"), str_from(target->placement.unit)},
        {STR("container"), str_from(target->placement.container)},
        {STR("service"), service_of(target)},
    };
    AUTO_VECTOR VECTOR(struct label) labels = {0};
    for (size_t i = 0; i < ARRAY_SIZE(built_in); i++) {
        string_id key = profile_add_string(profile, built_in[i][0]);
        vector_push(&labels, (struct label){key, profile_add_string(profile, built_in[i][1])});
    }
    VECTOR_FOR_EACH(setting, &recorder->options->labels) {
        struct str value = str_from(*setting);
        string_id key = profile_add_string(profile, str_take_until(&value, '='));
        vector_push(&labels, (struct label){key, profile_add_string(profile, value)});
    }
    subject->labels = profile_add_labels(profile, labels.items, labels.count);
    return subject->labels;
}

static bool ask_runtimes(struct target *target, struct thread *thread, pid_t tid, char *name, size_t size) {
    FOR_EACH_VM(i, target) {
        if (!runtimes[i]->thread_name)
            continue;
        struct process_status status;
        if (!thread->inner_tid && target->process.inner_pid != target->process.pid && procfs_read_status(tid, &status))
            thread->inner_tid = status.inner_id;
        if (runtimes[i]->thread_name(&target->vms[i].vm, tid, thread->inner_tid ? thread->inner_tid : tid, name, size))
            return true;
    }
    return false;
}

static void read_kernel_name(struct thread *thread, pid_t tid) {
    AUTO_BUFFER struct buffer text = {0};
    if (procfs_read(tid, "comm", &text) && text.length > 0)
        snprintf(thread->kernel_name, THREAD_NAME_SIZE, "%.*s", (int)MIN(text.length, THREAD_NAME_SIZE) - 1, text.data);
}

static void name_thread(struct recorder *recorder, struct subject *subject, struct thread *thread, pid_t tid) {
    char name[256];
    thread->named_at = recorder->now;
    if (!ask_runtimes(&subject->target, thread, tid, name, sizeof name)) {
        if (subject->target.process.exited && thread->labels)
            return;
        snprintf(name, sizeof name, "%s", thread->kernel_name[0] ? thread->kernel_name : subject->target.process.name);
    }
    struct profile *profile = recorder->profile;
    if (thread->labels && strcmp(profile_label_text(profile, thread->labels, "thread"), name) == 0)
        return;
    labels_id labels = profile_with_number_label(profile, labels_of_process(recorder, subject), "tid", tid);
    thread->labels = profile_with_label(profile, labels, "thread", str_from(name));
    memset(thread->by_state, 0, sizeof thread->by_state);
}

static labels_id with_state(struct profile *profile, struct thread *thread, const char *state) {
    size_t slot = 0;
    while (slot + 1 < STATE_SLOTS && thread->by_state[slot].state && thread->by_state[slot].state != state)
        slot++;
    if (thread->by_state[slot].state != state) {
        thread->by_state[slot].state = state;
        thread->by_state[slot].labels = profile_with_label(profile, thread->labels, "state", str_from(state));
    }
    return thread->by_state[slot].labels;
}

labels_id labels_of_thread(struct recorder *recorder, struct subject *subject, pid_t tid, const char *kernel_name,
                           const char *state) {
    if (tid <= 0)
        return labels_of_process(recorder, subject);
    struct thread *thread = map_get_pointer(&subject->threads, (uint64_t)tid);
    if (!thread) {
        thread = xcalloc(1, sizeof *thread);
        thread->first_seen = recorder->now;
        map_put_pointer(&subject->threads, (uint64_t)tid, thread);
    }
    bool is_young = recorder->now - thread->first_seen < NAME_LIFETIME;
    int64_t lifetime = recorder->options->is_continuous ? CONTINUOUS_NAME_LIFETIME : NAME_LIFETIME;
    bool is_due = recorder->now - thread->named_at > (is_young ? YOUNG_NAME_LIFETIME : lifetime);
    if (kernel_name && strncmp(kernel_name, thread->kernel_name, THREAD_NAME_SIZE - 1) != 0) {
        snprintf(thread->kernel_name, THREAD_NAME_SIZE, "%.*s", THREAD_NAME_SIZE - 1, kernel_name);
        is_due = true;
    }
    if (is_due && !kernel_name)
        read_kernel_name(thread, tid);
    if (is_due || !thread->labels)
        name_thread(recorder, subject, thread, tid);
    return state ? with_state(recorder->profile, thread, state) : thread->labels;
}

void labels_forget(struct subject *subject) {
    MAP_FOR_EACH(entry, &subject->threads)
        free(entry->pointer);
    map_free(&subject->threads);
    subject->labels = 0;
}

void labels_drop_idle_threads(struct subject *subject, int64_t now) {
    AUTO_VECTOR u64_vector idle = {0};
    MAP_FOR_EACH(entry, &subject->threads) {
        if (now - ((const struct thread *)entry->pointer)->named_at > IDLE_THREAD_LIFETIME)
            vector_push(&idle, entry->key);
    }
    VECTOR_FOR_EACH(tid, &idle) {
        free(map_get_pointer(&subject->threads, *tid));
        map_remove(&subject->threads, *tid);
    }
}
