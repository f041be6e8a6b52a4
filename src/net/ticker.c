#include "net/ticker.h"

#include <signal.h>

#include "base/units.h"

static void *run(void *argument) {
    struct ticker *ticker = argument;
    while (!ticker->stopping) {
        int64_t rest = ticker->step(ticker->context);
        int64_t until = clock_ns(CLOCK_MONOTONIC) + rest;
        struct timespec deadline = {until / SECOND, until % SECOND};
        pthread_mutex_lock(&ticker->lock);
        while (!ticker->woken &&
               pthread_cond_clockwait(&ticker->changed, &ticker->lock, CLOCK_MONOTONIC, &deadline) == 0)
            continue;
        ticker->woken = ticker->stopping;
        pthread_mutex_unlock(&ticker->lock);
    }
    return NULL;
}

struct error *ticker_start(struct ticker *ticker, int64_t (*step)(void *context), void *context) {
    *ticker = (struct ticker){
        .step = step, .context = context, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&ticker->thread, NULL, run, ticker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    ticker->started = code == 0;
    return code ? error_errno(code, "cannot start a thread") : NULL;
}

void ticker_wake(struct ticker *ticker) {
    pthread_mutex_lock(&ticker->lock);
    ticker->woken = true;
    pthread_cond_signal(&ticker->changed);
    pthread_mutex_unlock(&ticker->lock);
}

void ticker_stop(struct ticker *ticker) {
    if (!ticker->started)
        return;
    ticker->stopping = true;
    ticker_wake(ticker);
    pthread_join(ticker->thread, NULL);
    ticker->started = false;
}
