#include "record/state.h"

extern const struct feed_type feed_alloc;

static const struct feed_type *const feed_types[FEED_COUNT] = {&feed_alloc};

struct error *feeds_open(struct recorder *recorder, struct launch_plan *plan) {
    const struct record_options *options = recorder->options;
    for (size_t i = 0; i < FEED_COUNT; i++) {
        if (!(feed_types[i]->kinds & options->kinds))
            continue;
        recorder->feeds[i] = (struct feed){
            .recorder = recorder, .kinds = options->kinds, .alloc_period = options->alloc_period, .descriptor = -1};
        if (feed_types[i]->open)
            TRY(feed_types[i]->open(&recorder->feeds[i], plan));
    }
    return NULL;
}

void feeds_poll(struct recorder *recorder) {
    for (size_t i = 0; i < FEED_COUNT; i++) {
        if (recorder->feeds[i].recorder && feed_types[i]->poll)
            feed_types[i]->poll(&recorder->feeds[i]);
    }
}

void feeds_finish_process(struct recorder *recorder, struct process *process) {
    for (size_t i = 0; i < FEED_COUNT; i++) {
        if (recorder->feeds[i].recorder && feed_types[i]->finish_process)
            feed_types[i]->finish_process(&recorder->feeds[i], process);
    }
}

void feeds_close(struct recorder *recorder) {
    for (size_t i = 0; i < FEED_COUNT; i++) {
        if (recorder->feeds[i].recorder && feed_types[i]->close)
            feed_types[i]->close(&recorder->feeds[i]);
    }
}
