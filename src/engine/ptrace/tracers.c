// The pool of threads that stop targets. It grows while every tracer is waiting for a target to get a CPU.
#include "base/units.h"
#include "engine/ptrace/state.h"
#include "engine/ptrace/suspension.h"

#include <string.h>
#include <sys/prctl.h>

// NULL when the engine is stopping.
static struct followed_thread *take_job(struct ptrace_engine *engine) {
    pthread_mutex_lock(&engine->lock);
    engine->idle_tracers++;
    while (!engine->is_stopping && engine->jobs.count == 0)
        pthread_cond_wait(&engine->job_posted, &engine->lock);
    engine->idle_tracers--;
    struct followed_thread *thread = NULL;
    if (!engine->is_stopping) {
        thread = engine->jobs.items[0];
        memmove(engine->jobs.items, engine->jobs.items + 1, --engine->jobs.count * VECTOR_ITEM_SIZE(&engine->jobs));
    }
    pthread_mutex_unlock(&engine->lock);
    return thread;
}

static void *tracer_run(void *argument) {
    struct tracer *tracer = argument;
    struct ptrace_engine *engine = tracer->engine;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    prctl(PR_SET_NAME, "wick-tracer");
    for (bool goes_on = true; goes_on;) {
        struct followed_thread *thread = take_job(engine);
        if (!thread)
            break;
        if (suspension_enter()) {
            goes_on = capture_running(engine, thread, tracer->walk);
            suspension_leave();
        }
        thread->is_lent = false;
    }
    pthread_mutex_lock(&engine->lock);
    tracer->state = TRACER_ENDED;
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}

// With the lock held.
static void start_tracer(struct ptrace_engine *engine) {
    for (struct tracer *tracer = engine->tracers; tracer < engine->tracers + MAX_TRACERS; tracer++) {
        if (tracer->state == TRACER_RUNNING)
            continue;
        if (tracer->state == TRACER_ENDED)
            pthread_join(tracer->thread, NULL);
        tracer->engine = engine;
        if (!tracer->walk)
            tracer->walk = xcalloc(1, sizeof *tracer->walk);
        tracer->state = pthread_create(&tracer->thread, NULL, tracer_run, tracer) == 0 ? TRACER_RUNNING : TRACER_ABSENT;
        return;
    }
}

void tracers_lend(struct ptrace_engine *engine, struct followed_thread *thread) {
    thread->is_lent = true;
    pthread_mutex_lock(&engine->lock);
    vector_push(&engine->jobs, thread);
    if (engine->jobs.count > engine->idle_tracers)
        start_tracer(engine);
    pthread_mutex_unlock(&engine->lock);
    pthread_cond_signal(&engine->job_posted);
}

void tracers_end(struct ptrace_engine *engine) {
    const int64_t patience = SECOND;
    int64_t limit = clock_ns(CLOCK_MONOTONIC) + patience;
    struct timespec until = {limit / SECOND, limit % SECOND};
    pthread_cond_broadcast(&engine->job_posted);
    for (struct tracer *tracer = engine->tracers; tracer < engine->tracers + MAX_TRACERS; tracer++) {
        // A target that is about to stop may need its system call repaired. One stuck in the kernel is given up.
        if (tracer->state != TRACER_ABSENT &&
            pthread_clockjoin_np(tracer->thread, NULL, CLOCK_MONOTONIC, &until) != 0) {
            pthread_cancel(tracer->thread);
            pthread_join(tracer->thread, NULL);
        }
        tracer->state = TRACER_ABSENT;
        free(TAKE(tracer->walk));
    }
}
