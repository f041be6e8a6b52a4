#include "net/work_queue.h"

#include <pthread.h>

#include "base/units.h"
#include "base/vector.h"

typedef VECTOR(void *) job_vector;

struct work_queue {
    struct work_queue_options options;
    VECTOR(pthread_t) threads;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    job_vector waiting;
    bool stopping;
};

static void wait_for_company(struct work_queue *queue, int64_t until) {
    struct timespec deadline = {until / SECOND, until % SECOND};
    while (!queue->stopping && queue->waiting.count < queue->options.most_at_once &&
           pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
}

// False once the queue is stopping and empty.
static bool take_jobs(struct work_queue *queue, int64_t not_before, job_vector *jobs) {
    job_vector *waiting = &queue->waiting;
    pthread_mutex_lock(&queue->lock);
    if (queue->options.pause)
        wait_for_company(queue, not_before);
    while (!queue->stopping && !waiting->count)
        pthread_cond_wait(&queue->changed, &queue->lock);
    vector_resize(jobs, MIN(waiting->count, queue->options.most_at_once));
    if (jobs->count) {
        waiting->count -= jobs->count;
        memcpy((void *)jobs->items, (void *)waiting->items, jobs->count * sizeof(void *));
        memmove((void *)waiting->items, (void *)(waiting->items + jobs->count), waiting->count * sizeof(void *));
    }
    pthread_mutex_unlock(&queue->lock);
    return jobs->count > 0;
}

static void *work(void *argument) {
    struct work_queue *queue = argument;
    pthread_setname_np(pthread_self(), queue->options.thread_name);
    AUTO_VECTOR job_vector jobs = {0};
    for (int64_t not_before = 0; take_jobs(queue, not_before, &jobs);) {
        not_before = clock_ns(CLOCK_MONOTONIC) + queue->options.pause;
        queue->options.run(queue->options.context, jobs.items, jobs.count);
    }
    return NULL;
}

struct error *work_queue_start(const struct work_queue_options *options, struct work_queue **queue) {
    *queue = xmalloc(sizeof(**queue));
    **queue = (struct work_queue){
        .options = *options, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < options->threads; i++) {
        pthread_t thread;
        int code = pthread_create(&thread, NULL, work, *queue);
        if (code) {
            work_queue_stop(TAKE(*queue));
            return error_errno(code, "cannot start a thread");
        }
        vector_push(&(*queue)->threads, thread);
    }
    return NULL;
}

void work_queue_add(struct work_queue *queue, void *job) {
    pthread_mutex_lock(&queue->lock);
    vector_push(&queue->waiting, job);
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

void work_queue_stop(struct work_queue *queue) {
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    VECTOR_FOR_EACH(thread, &queue->threads)
        pthread_join(*thread, NULL);
    vector_free(&queue->threads);
    vector_free(&queue->waiting);
    free(queue);
}
