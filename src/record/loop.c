// The recorder's loop: waiting, and what is done at each turn, ten times a second and once a second.
#include "record/state.h"

#include "base/units.h"
#include "target/vms.h"

#include <poll.h>

// A managed frame is named by reading the objects that it points at, which must happen before they move or go.
#define MANAGED_WAIT (25 * MILLISECOND)
#define STARTING_WAIT (5 * MILLISECOND)
#define USUAL_WAIT (100 * MILLISECOND)
#define QUIET_WAIT (250 * MILLISECOND)
#define SETTLING (5 * SECOND)
#define SCAN_INTERVAL (250 * MILLISECOND)
#define KEEP_EXITED (500 * MILLISECOND)

typedef VECTOR(struct subject *) subject_vector;

static int64_t longest_wait(const struct recorder *recorder) {
    if (recorder->has_starting_vm)
        return STARTING_WAIT;
    if (!recorder->has_managed_code)
        return QUIET_WAIT;
    if (!recorder->options->is_continuous)
        return MANAGED_WAIT;
    // Waking costs more than the samples that it brings, and the code of a service that has settled stays put.
    return recorder->now - recorder->namer.unsettled_at < SETTLING ? USUAL_WAIT : QUIET_WAIT;
}

static int64_t earlier(int64_t time, int64_t other_or_zero) {
    return other_or_zero ? MIN(time, other_or_zero) : time;
}

static int64_t stop_time(const struct recorder *recorder) {
    int64_t duration = recorder->options->duration;
    return earlier(duration ? recorder->started_at + duration : INT64_MAX, recorder->signals.stop_at);
}

static void note_exits(struct recorder *recorder, const struct pollfd *awaited) {
    size_t kept = 0;
    for (size_t i = 0; i < recorder->awaited.count; i++) {
        if (awaited[i].revents)
            close(awaited[i].fd);
        else
            recorder->awaited.items[kept++] = awaited[i].fd;
    }
    recorder->should_stop |= kept == 0 && recorder->awaited.count > 0;
    recorder->awaited.count = kept;
}

static void wait_until(struct recorder *recorder, int64_t time) {
    AUTO_VECTOR VECTOR(struct pollfd) watched = {0};
    vector_push(&watched, (struct pollfd){.fd = recorder->signals.descriptor, .events = POLLIN});
    VECTOR_FOR_EACH(pidfd, &recorder->awaited)
        vector_push(&watched, (struct pollfd){.fd = *pidfd, .events = POLLIN});
    if (!recorder->is_over)
        vector_push(&watched, (struct pollfd){.fd = recorder->engine->descriptor, .events = POLLIN});
    for (const struct feed *feed = recorder->feeds; feed < recorder->feeds + FEED_COUNT; feed++) {
        if (feed->recorder && !recorder->is_over)
            vector_push(&watched, (struct pollfd){.fd = feed->descriptor, .events = POLLIN});
    }
    int64_t left = time - clock_ns(CLOCK_MONOTONIC);
    left = MAX(left, 0);
    if (ppoll(watched.items, watched.count, &(struct timespec){left / SECOND, left % SECOND}, NULL) <= 0)
        return;
    if (watched.items[0].revents) {
        const struct command *command = recorder->scope == SCOPE_COMMAND ? &recorder->command : NULL;
        signals_read(&recorder->signals, command, recorder->options->is_continuous);
    }
    note_exits(recorder, &watched.items[1]);
}

static void list_subjects(const struct map *table, subject_vector *subjects) {
    vector_reserve(subjects, table->count);
    MAP_FOR_EACH(entry, table)
        vector_push(subjects, entry->pointer);
}

static void poll_runtimes(struct recorder *recorder) {
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        if (runtimes[i]->poll_recording)
            runtimes[i]->poll_recording(&recorder->world.runtimes[i]);
    }
}

static void tend_subjects(struct recorder *recorder, bool is_poll_due) {
    recorder->has_managed_code = false;
    recorder->has_starting_vm = false;
    AUTO_VECTOR subject_vector subjects = {0};
    list_subjects(&recorder->active, &subjects);
    VECTOR_FOR_EACH(each, &subjects) {
        struct subject *subject = *each;
        if (!subject->exit_time) {
            vms_poll(&subject->target, is_poll_due);
            subjects_settle(recorder, subject);
            recorder->has_managed_code |= subject->target.walk.runtime != WALK_RUNTIME_NONE;
            recorder->has_starting_vm |= vms_are_starting(&subject->target);
        }
        if (subject->exit_time || !vms_are_present(&subject->target))
            map_remove(&recorder->active, (uint64_t)subject->target.process.pid);
    }
}

// A process that seems gone gets one more second for the engine's own report, which carries its status.
static void tick(struct recorder *recorder) {
    AUTO_VECTOR subject_vector subjects = {0};
    list_subjects(&recorder->subjects, &subjects);
    VECTOR_FOR_EACH(each, &subjects) {
        struct subject *subject = *each;
        if (subject->exit_time) {
            if (recorder->now - subject->exit_time > KEEP_EXITED)
                subjects_remove(recorder, subject);
            continue;
        }
        if (subject->seems_gone || !recorder->engine_type->finds_processes)
            subjects_check_alive(recorder, subject);
        subject->seems_gone = !subject->exit_time && !subject->is_held && !record_usage(recorder, subject);
        if (subject->target.is_changed)
            subjects_activate(recorder, subject);
        labels_drop_idle_threads(subject, recorder->now);
    }
    events_tick(recorder);
}

static struct error *take_samples(struct recorder *recorder) {
    recorder->now = clock_ns(CLOCK_MONOTONIC);
    recorder->namer.now = recorder->now;
    recorder->turn++;
    struct error *error = recorder->engine_type->poll(recorder->engine);
    feeds_poll(recorder);
    return error;
}

static struct error *turn(struct recorder *recorder) {
    TRY(take_samples(recorder));
    bool is_poll_due = recorder->now >= recorder->next_poll;
    tend_subjects(recorder, is_poll_due);
    if (is_poll_due) {
        recorder->next_poll = recorder->now + USUAL_WAIT;
        poll_runtimes(recorder);
    }
    if (recorder->now >= recorder->next_tick) {
        recorder->next_tick = MAX(recorder->next_tick + SECOND, recorder->now + SECOND / 2);
        tick(recorder);
    }
    if (recorder->scope >= SCOPE_CGROUP && !recorder->engine_type->finds_processes &&
        recorder->now >= recorder->next_scan) {
        recorder->next_scan = recorder->now + SCAN_INTERVAL;
        scope_scan(recorder);
    }
    return NULL;
}

void recorder_stop(struct recorder *recorder) {
    if (recorder->is_over)
        return;
    recorder->engine_type->stop(recorder->engine);
    recorder->stopped_at = clock_ns(CLOCK_MONOTONIC);
    error_free(take_samples(recorder));
    poll_runtimes(recorder);
    AUTO_VECTOR subject_vector subjects = {0};
    list_subjects(&recorder->subjects, &subjects);
    VECTOR_FOR_EACH(subject, &subjects) {
        subjects_check_alive(recorder, *subject);
        subjects_finish(recorder, *subject);
    }
    poll_runtimes(recorder);
    events_tick(recorder);
    profile_cover_time(recorder->profile, recorder_time(recorder, recorder->stopped_at));
    recorder->is_over = true;
}

struct error *recorder_run(struct recorder *recorder, int64_t interval) {
    int64_t until = clock_ns(CLOCK_MONOTONIC) + interval;
    unsigned user_signals = recorder->signals.user_signals;
    struct error *error = NULL;
    do {
        int64_t wake = earlier(MIN(until, stop_time(recorder)), (int64_t)recorder->engine->deadline_ns);
        wait_until(recorder, MIN(MIN(wake, recorder->next_tick), recorder->now + longest_wait(recorder)));
        if (recorder->should_stop || clock_ns(CLOCK_MONOTONIC) >= stop_time(recorder) || (error = turn(recorder))) {
            recorder_stop(recorder);
            return error;
        }
    } while (recorder->now < until && recorder->signals.user_signals == user_signals);
    profile_cover_time(recorder->profile, recorder_time(recorder, recorder->now));
    return NULL;
}

pid_t recorder_running_command(const struct recorder *recorder) {
    if (recorder->scope != SCOPE_COMMAND || recorder->awaited.count == 0)
        return 0;
    struct pollfd exited = {.fd = recorder->awaited.items[0], .events = POLLIN};
    return poll(&exited, 1, 0) > 0 ? 0 : recorder->command.pid;
}

int recorder_wait_for_command(struct recorder *recorder) {
    if (recorder->scope != SCOPE_COMMAND)
        return 0;
    recorder_let_go(recorder);
    while (recorder_running_command(recorder) && !recorder->signals.gave_up)
        wait_until(recorder, clock_ns(CLOCK_MONOTONIC) + HOUR);
    if (recorder_running_command(recorder))
        return 0;
    command_reap(&recorder->command);
    return command_exit_code(&recorder->command);
}
