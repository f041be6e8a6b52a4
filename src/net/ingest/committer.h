// The one thread that writes to the store. Uploads that arrive while it is busy share its next write.
#pragma once

#include "net/ingest/intake.h"
#include "net/metrics.h"
#include "net/work_queue.h"
#include "store/store.h"

struct commit {
    struct intake intake;
    // Called on the committer's thread, which has freed the uploads. `error` is NULL once they are stored durably.
    void (*done)(struct commit *commit, struct error *error);
    size_t memory;
};

// Set `store` and `metrics`; the rest starts as zero.
struct committer {
    struct store *store;
    struct metrics *metrics;
    struct work_queue *queue;
    bool is_failing;
};

MUST_USE struct error *committer_start(struct committer *committer);
// False, and nothing is done, when too much is waiting already.
bool committer_submit(struct committer *committer, struct commit *commit);
// Stores the intake's uploads, frees them, and returns when that is done.
MUST_USE struct error *committer_store(struct committer *committer, struct intake *intake);
void committer_stop(struct committer *committer);
