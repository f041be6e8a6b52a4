#include "runtime/hotspot/pause_counters.h"

#include "base/units.h"

#include <stdio.h>

enum {
    MAX_COLLECTORS = 3,
    MAX_PAUSES_A_POLL = 1000,
};

// Times are ns since the VM started.
enum counter {
    PAUSES,
    TOTAL_TIME,
    LAST_START,
    LAST_END,
    COUNTER_COUNT,
};

struct collector {
    char name[64];
    uint64_t addresses[COUNTER_COUNT];
    uint64_t seen[COUNTER_COUNT];
};

struct jvm_pause_counters {
    uint64_t vm_start_ns;
    uint64_t last_cause;
    uint64_t polled_ns;
    struct collector collectors[MAX_COLLECTORS];
};

static uint64_t find_collector_counter(const struct jvm *jvm, int collector, const char *name) {
    char whole_name[64];
    snprintf(whole_name, sizeof whole_name, "sun.gc.collector.%d.%s", collector, name);
    return jvm_find_counter(jvm, whole_name);
}

// False during a pause, when the counters disagree with each other.
static bool read_collector(const struct jvm *jvm, const struct collector *collector, uint64_t values[COUNTER_COUNT]) {
    for (int i = COUNTER_COUNT - 1; i >= 0; i--)
        values[i] = jvm_read_word(jvm, collector->addresses[i]);
    return values[LAST_END] >= values[LAST_START] &&
           values[LAST_START] == jvm_read_word(jvm, collector->addresses[LAST_START]);
}

// NULL until the VM has started, and with -XX:-UsePerfData.
static struct jvm_pause_counters *find_counters(const struct jvm *jvm) {
    static const char *const names[COUNTER_COUNT] = {"invocations", "time", "lastEntryTime", "lastExitTime"};
    uint64_t started_ms = jvm_read_word(jvm, jvm_find_counter(jvm, "sun.rt.createVmBeginTime"));
    if (!started_ms)
        return NULL;
    struct jvm_pause_counters *counters = xcalloc(1, sizeof *counters);
    counters->polled_ns = (uint64_t)clock_ns(CLOCK_MONOTONIC);
    counters->vm_start_ns = started_ms * MILLISECOND - ((uint64_t)clock_ns(CLOCK_REALTIME) - counters->polled_ns);
    counters->last_cause = jvm_find_counter(jvm, "sun.gc.lastCause");
    for (int i = 0; i < MAX_COLLECTORS; i++) {
        struct collector *collector = &counters->collectors[i];
        if (!process_read_string(jvm->process, find_collector_counter(jvm, i, "name"), collector->name,
                                 sizeof collector->name))
            continue;
        for (int counter = 0; counter < COUNTER_COUNT; counter++)
            collector->addresses[counter] = find_collector_counter(jvm, i, names[counter]);
        read_collector(jvm, collector, collector->seen);
    }
    return counters;
}

static const char *pause_type(const char *collector) {
    if (strcasestr(collector, "full") || strstr(collector, "MSC") || strstr(collector, "Compact"))
        return "Full";
    if (strstr(collector, "young") || strstr(collector, "incremental") || strstr(collector, "Copy") ||
        strstr(collector, "Scavenge"))
        return "Young";
    return collector;
}

static void poll_collector(struct jvm *jvm, const struct runtime_recording *recording, struct collector *collector) {
    const struct jvm_pause_counters *counters = jvm->pause_counters;
    uint64_t now[COUNTER_COUNT];
    if (!collector->addresses[PAUSES] || !read_collector(jvm, collector, now) || now[PAUSES] <= collector->seen[PAUSES])
        return;
    char cause[80] = "";
    process_read_string(jvm->process, counters->last_cause, cause, sizeof cause);
    const char *type = pause_type(collector->name);
    struct runtime_field fields[] = {{"type", type, 0}, {"cause", cause, 0}};
    struct runtime_event event = {
        .type = "gc",
        .time_ns = counters->vm_start_ns + now[LAST_START],
        .duration_ns = now[LAST_END] - now[LAST_START],
        .pid = jvm->process->pid,
        .fields = fields,
        .field_count = type != collector->name && cause[0] ? 2 : 1,
    };
    runtime_emit_event(recording, &event);

    uint64_t earlier = MIN(now[PAUSES] - collector->seen[PAUSES] - 1, MAX_PAUSES_A_POLL);
    uint64_t total = now[TOTAL_TIME] - collector->seen[TOTAL_TIME];
    uint64_t rest = total - MIN(total, event.duration_ns);
    uint64_t since = MIN(counters->polled_ns, event.time_ns);
    uint64_t span = event.time_ns - since;
    fields[1] = (struct runtime_field){"estimated", NULL, 1};
    event.field_count = 2;
    for (uint64_t i = 0; i < earlier; i++) {
        event.time_ns = since + span / earlier * i;
        event.duration_ns = rest / earlier;
        runtime_emit_event(recording, &event);
    }
    memcpy(collector->seen, now, sizeof now);
}

static void warn_if_switched_off(const struct jvm *jvm, const struct runtime_recording *recording) {
    uint64_t flag = vm_structs_get(&jvm->structs, "-XX:UsePerfData");
    bool is_on = true;
    if (flag && process_read(jvm->process, flag, &is_on, sizeof is_on) && !is_on)
        runtime_warn(recording, "a JVM with -XX:-UsePerfData gives no gc events here; use the BPF engine, or have wick "
                                "launch `java` itself");
}

void jvm_poll_pause_counters(struct jvm *jvm, const struct runtime_recording *recording) {
    if (!jvm->pause_counters)
        jvm->pause_counters = find_counters(jvm);
    if (!jvm->pause_counters) {
        warn_if_switched_off(jvm, recording);
        return;
    }
    for (int i = 0; i < MAX_COLLECTORS; i++)
        poll_collector(jvm, recording, &jvm->pause_counters->collectors[i]);
    jvm->pause_counters->polled_ns = (uint64_t)clock_ns(CLOCK_MONOTONIC);
}
