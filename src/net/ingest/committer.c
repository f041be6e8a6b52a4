#include "net/ingest/committer.h"

#include <semaphore.h>

#include "base/terminal.h"

enum {
    MOST_QUEUED_BYTES = 256 << 20,
    MOST_IN_ONE_WRITE = 512
};

static void count_stored(struct metrics *metrics, const struct upload *upload) {
    metrics->values[METRIC_UPLOADS]++;
    metrics->values[METRIC_ENTRIES] += upload->entries.count;
    VECTOR_FOR_EACH(row, &upload->rows)
        metrics->values[METRIC_SAMPLES] += row->sums.count;
}

static struct error *put(struct committer *committer, const struct upload *const *uploads, size_t count) {
    struct metrics *metrics = committer->metrics;
    int64_t started = clock_ns(CLOCK_MONOTONIC);
    struct error *error = committer->store->type->put(committer->store, uploads, count);
    metrics->values[METRIC_STORE_WRITE_TIME] += (uint64_t)(clock_ns(CLOCK_MONOTONIC) - started);
    metrics->values[METRIC_STORE_WRITES]++;
    metrics->values[METRIC_STORE_FAILURES] += error != NULL;
    for (size_t i = 0; !error && i < count; i++)
        count_stored(metrics, uploads[i]);
    if (error && !committer->is_failing)
        log_warning("uploads are refused until the store works again: %s", error->message);
    else if (!error && committer->is_failing)
        log_message("the store works again");
    committer->is_failing = error != NULL;
    return error;
}

static void write_batch(void *context, void **jobs, size_t count) {
    struct committer *committer = context;
    AUTO_VECTOR VECTOR(const struct upload *) uploads = {0};
    for (size_t i = 0; i < count; i++)
        VECTOR_FOR_EACH(upload, &((struct commit *)jobs[i])->intake.uploads)
            vector_push(&uploads, upload);
    struct error *error = uploads.count ? put(committer, uploads.items, uploads.count) : NULL;
    for (size_t i = 0; i < count; i++) {
        struct commit *commit = jobs[i];
        intake_free(&commit->intake);
        committer->metrics->values[METRIC_QUEUED_BYTES] -= commit->memory;
        commit->done(commit, error ? error_new("cannot store it now: %s", error->message) : NULL);
    }
    error_free(error);
}

struct error *committer_start(struct committer *committer) {
    struct work_queue_options options = {
        "wick-store", 1, MOST_IN_ONE_WRITE, committer->store->type->put_interval, write_batch, committer,
    };
    return work_queue_start(&options, &committer->queue);
}

bool committer_submit(struct committer *committer, struct commit *commit) {
    atomic_uint_least64_t *queued = &committer->metrics->values[METRIC_QUEUED_BYTES];
    if (*queued > MOST_QUEUED_BYTES)
        return false;
    commit->memory = 0;
    VECTOR_FOR_EACH(upload, &commit->intake.uploads)
        commit->memory += upload_memory(upload);
    *queued += commit->memory;
    work_queue_add(committer->queue, commit);
    return true;
}

struct awaited_commit {
    struct commit commit;
    sem_t finished;
    struct error *error;
};

static void wake_waiter(struct commit *commit, struct error *error) {
    struct awaited_commit *awaited = (struct awaited_commit *)commit;
    awaited->error = error;
    sem_post(&awaited->finished);
}

struct error *committer_store(struct committer *committer, struct intake *intake) {
    struct awaited_commit awaited = {{*intake, wake_waiter}};
    *intake = (struct intake){0};
    sem_init(&awaited.finished, 0, 0);
    if (committer_submit(committer, &awaited.commit)) {
        while (sem_wait(&awaited.finished) != 0)
            continue;
    } else {
        intake_free(&awaited.commit.intake);
        awaited.error = error_new("the server is too busy to store it");
    }
    sem_destroy(&awaited.finished);
    return awaited.error;
}

void committer_stop(struct committer *committer) {
    work_queue_stop(TAKE(committer->queue));
}
