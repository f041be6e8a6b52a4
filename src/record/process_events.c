// The `exec`, `exit` and `usage` events.
#include "record/state.h"

#include "base/units.h"

#include <stdio.h>
#include <sys/wait.h>

#define SHORTEST_USAGE (100 * MILLISECOND)
#define REFRESH_INTERVAL (20 * SECOND)

enum {
    LONGEST_COMMAND_LINE = 4096
};

typedef struct {
    struct runtime_field items[4];
    size_t count;
} field_list;

static void add_field(field_list *fields, const char *key, const char *text, int64_t number) {
    fields->items[fields->count++] = (struct runtime_field){key, text, number};
}

static void emit(struct recorder *recorder, const struct subject *subject, const char *type, uint64_t time,
                 const field_list *fields) {
    struct runtime_event event = {.type = type,
                                  .time_ns = time,
                                  .pid = subject->target.process.pid,
                                  .fields = fields->items,
                                  .field_count = fields->count};
    events_add_admitted(recorder, &event);
}

static const char *read_command_line(pid_t pid, struct buffer *text) {
    if (!procfs_read(pid, "cmdline", text) || text->length == 0)
        return NULL;
    text->length = MIN(text->length - 1, LONGEST_COMMAND_LINE);
    for (size_t i = 0; i < text->length; i++) {
        if (text->data[i] == '\0')
            text->data[i] = ' ';
    }
    return buffer_text(text);
}

void record_exec(struct recorder *recorder, struct subject *subject, const struct process_event *event) {
    if (!events_admit(recorder, "exec"))
        return;
    field_list fields = {0};
    add_field(&fields, "program", event->path ? event->path : subject->target.process.name, 0);
    add_field(&fields, "parent", NULL, subject->target.parent);
    AUTO_BUFFER struct buffer text = {0};
    const char *line = recorder->options->with_command_lines ? read_command_line(event->pid, &text) : NULL;
    if (line)
        add_field(&fields, "command_line", line, 0);
    emit(recorder, subject, "exec", event->time_ns, &fields);
}

// The signals of a program's own faults, as opposed to those that someone sends to end it.
static bool is_crash(int signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
           signal == SIGTRAP || signal == SIGSYS;
}

static bool was_oom_kill(struct recorder *recorder, const struct process_event *event) {
    uint64_t before = recorder->oom_kills;
    recorder->oom_kills = procfs_oom_kills();
    return event->out_of_memory || (!recorder->engine_type->finds_processes && recorder->oom_kills > before);
}

void record_exit(struct recorder *recorder, struct subject *subject, const struct process_event *event) {
    field_list fields = {0};
    const char *cause = NULL;
    if (event->has_status && WIFSIGNALED(event->status)) {
        int signal = WTERMSIG(event->status);
        add_field(&fields, "signal", NULL, signal);
        if (is_crash(signal))
            cause = "crash";
        else if (signal == SIGKILL && was_oom_kill(recorder, event))
            cause = "oom";
    } else if (event->has_status) {
        add_field(&fields, "status", NULL, WEXITSTATUS(event->status));
    }
    if (cause)
        add_field(&fields, "cause", cause, 0);
    // A crash has a limit of its own, so that a storm of ordinary exits cannot hide it.
    if (events_admit(recorder, cause ? cause : "exit"))
        emit(recorder, subject, "exit", event->time_ns, &fields);
}

// A main thread that has exited shows no memory, so another is asked.
static int64_t resident_bytes(const struct process *process, struct process_stat *stat) {
    if (stat->state == 'Z' && process->live_tid != process->pid)
        procfs_read_stat(process->live_tid, stat);
    return (int64_t)stat->resident_pages * getpagesize();
}

// A process that is nearly idle gets an event only now and then, and one that has not run gets none.
static bool is_usage_news(const struct subject *subject, int64_t used, int64_t percent, int64_t now) {
    bool is_first = subject->next_refresh == 0;
    return is_first || percent > 0 || subject->was_busy || (used > 0 && now >= subject->next_refresh);
}

bool record_usage(struct recorder *recorder, struct subject *subject) {
    struct target *target = &subject->target;
    int64_t cpu_time = process_cpu_time(target->process.pid);
    int64_t used = cpu_time - subject->cpu_time;
    int64_t elapsed = recorder->now - subject->usage_time;
    if (cpu_time < 0 || used < 0)
        return false;
    if (elapsed < SHORTEST_USAGE)
        return true;
    subject->cpu_time = cpu_time;
    subject->usage_time = recorder->now;
    recorder->target_cpu += used;
    int64_t percent = (used * 100 + elapsed / 2) / elapsed;
    if (!is_usage_news(subject, used, percent, recorder->now))
        return true;
    subject->was_busy = percent > 0;
    struct process_stat stat;
    if (!procfs_read_stat(target->process.pid, &stat) || stat.start_ticks != target->start_ticks)
        return false;
    if (recorder->now >= subject->next_refresh) {
        subject->next_refresh = recorder->now + REFRESH_INTERVAL;
        if (target_refresh(target))
            labels_forget(subject);
    }
    field_list fields = {0};
    add_field(&fields, "cpu_percent", NULL, percent);
    add_field(&fields, "rss_bytes", NULL, resident_bytes(&target->process, &stat));
    emit(recorder, subject, "usage", (uint64_t)recorder->now, &fields);
    return true;
}
