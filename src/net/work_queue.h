// Threads that take jobs from a queue, oldest first. The queue has no limit: its callers have.
#pragma once

#include "base/error.h"

struct work_queue_options {
    const char *thread_name;
    size_t threads;
    size_t most_at_once; // jobs that one call of `run` may be given
    int64_t pause;       // the least ns between the starts of a thread's calls, unless a full call's worth is waiting
    void (*run)(void *context, void **jobs, size_t count);
    void *context;
};

struct work_queue;

MUST_USE struct error *work_queue_start(const struct work_queue_options *options, struct work_queue **queue);
void work_queue_add(struct work_queue *queue, void *job);
// Finishes the jobs that are waiting, and frees the queue. NULL is ignored.
void work_queue_stop(struct work_queue *queue);
