// The ptrace engine as the recorder sees it. state.h says how it works.
#include "base/units.h"
#include "engine/ptrace/state.h"
#include "engine/ptrace/suspension.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

enum {
    DEFAULT_FREQUENCY = 99
};

static struct ptrace_engine *from_base(struct engine *base) {
    return (struct ptrace_engine *)base;
}

static struct error *check(void) {
    // No thread has the id 0, so where ptrace is allowed at all this fails with ESRCH.
    if (ptrace(PTRACE_SEIZE, 0, NULL, NULL) != 0 && errno != ESRCH)
        return error_errno(errno, "ptrace is refused here");
    struct task_schedule schedule;
    if (!task_read_schedule(&(struct task_files){getpid(), gettid(), -1, -1}, &schedule))
        return error_new("the ptrace engine needs /proc/PID/schedstat, which is missing here");
    return NULL;
}

static struct error *set_frequency(struct engine *base, unsigned frequency) {
    from_base(base)->period_ns = SECOND / MAX(frequency, 1U);
    return NULL;
}

static struct error *open_engine(const struct engine_options *options, struct engine **opened) {
    AUTO_FREE struct ptrace_engine *engine = xcalloc(1, sizeof *engine);
    TRY(outbox_init(&engine->outbox));
    engine->base = (struct engine){.type = &engine_ptrace, .descriptor = engine->outbox.descriptor};
    engine->options = *options;
    pthread_mutex_init(&engine->lock, NULL);
    pthread_cond_init(&engine->stop_asked, NULL);
    pthread_cond_init(&engine->job_posted, NULL);
    engine->load_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    engine->walk = xcalloc(1, sizeof *engine->walk);
    *opened = &TAKE(engine)->base;
    return set_frequency(*opened, options->frequency);
}

static struct error *update_process(struct engine *base, struct process *process) {
    struct ptrace_engine *engine = from_base(base);
    struct followed_process *followed = process->engine_state;
    if (!followed)
        return NULL;
    struct code_view *view = code_view_new(process);
    pthread_mutex_lock(&engine->lock);
    if (followed->pending_execs == 0) {
        struct code_view *old_view = followed->view;
        view->serial = ++followed->view_serial;
        followed->view = view;
        view = old_view;
    }
    pthread_mutex_unlock(&engine->lock);
    code_view_release(view);
    return NULL;
}

static struct error *check_access(const struct process *process) {
    pid_t tracer = task_tracer(process->live_tid);
    if (tracer != 0)
        return error_new("cannot trace process %d: process %d is tracing it; detach that first", process->pid, tracer);
    return NULL;
}

static struct error *add_process(struct engine *base, struct process *process, bool discovered) {
    struct ptrace_engine *engine = from_base(base);
    struct task_status status = {0};
    if (!discovered && engine->options.scope == SCOPE_PROCESSES)
        TRY(check_access(process));
    if (!discovered && engine->options.scope == SCOPE_COMMAND && engine->command == 0)
        engine->command = process->pid;
    task_read_status(&(struct task_files){process->pid, process->live_tid, -1, -1}, &status);

    pthread_mutex_lock(&engine->lock);
    struct followed_process *followed = map_get_pointer(&engine->by_pid, (uint64_t)process->pid);
    if (!followed) {
        followed = family_follow(engine, process->pid);
        followed->image = status.image;
        followed->is_born_now = process->pid == engine->command;
    }
    followed->process = process;
    process->engine_state = followed;
    pthread_mutex_unlock(&engine->lock);
    // Until its exec the command is a copy of wick, whose tables would be built for nothing.
    return process->pid == engine->command ? NULL : update_process(base, process);
}

static void let_go(struct ptrace_engine *engine, struct followed_process *followed) {
    pthread_mutex_lock(&engine->lock);
    map_remove(&engine->by_pid, (uint64_t)followed->pid);
    followed->is_removed = true;
    pthread_mutex_unlock(&engine->lock);
}

static void remove_process(struct engine *base, struct process *process) {
    if (process->engine_state)
        let_go(from_base(base), TAKE(process->engine_state));
}

static struct error *start(struct engine *base) {
    struct ptrace_engine *engine = from_base(base);
    if (engine->options.scope == SCOPE_COMMAND)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    suspension_guard();
    // Signals are for the recorder's thread.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&engine->ticker, NULL, ticker_run, engine);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    engine->is_ticking = failure == 0;
    return failure ? error_errno(failure, "cannot start the sampling thread") : NULL;
}

static struct followed_process *find_followed(struct ptrace_engine *engine, pid_t pid) {
    pthread_mutex_lock(&engine->lock);
    struct followed_process *followed = map_get_pointer(&engine->by_pid, (uint64_t)pid);
    pthread_mutex_unlock(&engine->lock);
    return followed;
}

// A run of mappings makes one new view, after the last.
static struct error *deliver_event(struct ptrace_engine *engine, const struct process_event *event,
                                   bool is_next_mapping) {
    struct followed_process *followed = find_followed(engine, event->pid);
    if (!followed || (event->change == PROCESS_FORKED && followed->process))
        return NULL;
    pthread_mutex_lock(&engine->lock);
    if (event->change == PROCESS_EXECED && followed->pending_execs > 0)
        followed->pending_execs--;
    pthread_mutex_unlock(&engine->lock);
    uint64_t serial = followed->view_serial;
    engine->options.sink.process(engine->options.sink.context, event);

    followed = find_followed(engine, event->pid);
    if (followed && event->change == PROCESS_EXITED && !followed->process)
        let_go(engine, followed);
    if (!followed || event->change == PROCESS_EXITED)
        return NULL;
    bool is_mapping = event->change == PROCESS_MAPPED && followed->pending_mappings > 0;
    bool is_due = followed->process && followed->view_serial == serial && !(is_mapping && is_next_mapping);
    struct error *error = is_due ? update_process(&engine->base, followed->process) : NULL;
    followed->pending_mappings -= is_mapping;
    return error;
}

static bool maps_in_same_process(const struct message *message, const struct message *next) {
    return next->type == MESSAGE_PROCESS && next->event.change == PROCESS_MAPPED &&
           next->event.pid == message->event.pid;
}

static struct error *poll_engine(struct engine *base) {
    struct ptrace_engine *engine = from_base(base);
    const struct engine_sink *sink = &engine->options.sink;
    AUTO_VECTOR message_vector messages;
    uint64_t lost = outbox_take(&engine->outbox, &messages);
    if (lost > 0)
        sink->lost(sink->context, lost);
    struct error *error = NULL;
    VECTOR_FOR_EACH(each, &messages) {
        AUTO_FREE struct message *message = *each;
        if (message->type == MESSAGE_SAMPLE)
            sink->sample(sink->context, &message->sample);
        else if (message->type == MESSAGE_WARNING)
            sink->warn(sink->context, (const char *)message->body);
        else
            error = error_first(
                error, deliver_event(engine, &message->event,
                                     each < &vector_last(&messages) && maps_in_same_process(message, each[1])));
    }
    return error;
}

static uint64_t cost_ns(struct engine *base) {
    return from_base(base)->held_ns;
}

static void stop(struct engine *base) {
    struct ptrace_engine *engine = from_base(base);
    pthread_mutex_lock(&engine->lock);
    engine->is_stopping = true;
    pthread_mutex_unlock(&engine->lock);
    pthread_cond_signal(&engine->stop_asked);
    if (engine->is_ticking) {
        pthread_join(engine->ticker, NULL);
        // The recorder must know of a daemon that the command started in its last moment.
        if (engine->options.scope == SCOPE_COMMAND)
            family_adopt_orphans(engine);
    }
    engine->is_ticking = false;
    tracers_end(engine);
    suspension_unguard();
    if (engine->options.scope == SCOPE_COMMAND)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
}

static void close_engine(struct engine *base) {
    struct ptrace_engine *engine = from_base(base);
    stop(base);
    VECTOR_FOR_EACH(process, &engine->recent)
        vector_push(&engine->processes, *process);
    VECTOR_FOR_EACH(process, &engine->processes) {
        VECTOR_FOR_EACH(thread, &(*process)->threads)
            (*thread)->is_lent = false;
        family_forget(*process);
    }
    vector_free(&engine->processes);
    vector_free(&engine->recent);
    vector_free(&engine->jobs);
    map_free(&engine->by_pid);
    map_free(&engine->strangers);
    outbox_free(&engine->outbox);
    close_descriptor(&engine->load_file);
    free(engine->walk);
    free(engine);
}

const struct engine_type engine_ptrace = {
    .name = "ptrace",
    .default_frequency = DEFAULT_FREQUENCY,
    .check = check,
    .open = open_engine,
    .add_process = add_process,
    .update_process = update_process,
    .remove_process = remove_process,
    .start = start,
    .set_frequency = set_frequency,
    .poll = poll_engine,
    .cost_ns = cost_ns,
    .stop = stop,
    .close = close_engine,
};
