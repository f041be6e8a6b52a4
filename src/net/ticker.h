// A thread that does one thing again and again, resting in between.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

// All zeros is one that has not started.
struct ticker {
    atomic_bool stopping; // a long step may watch this
    bool started;
    bool woken;
    int64_t (*step)(void *context); // returns the ns to rest
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

// The first step is taken at once. The thread takes no signals.
MUST_USE struct error *ticker_start(struct ticker *ticker, int64_t (*step)(void *context), void *context);
// Cuts the current rest, or the next one, short.
void ticker_wake(struct ticker *ticker);
// Waits for the current step to end.
void ticker_stop(struct ticker *ticker);
