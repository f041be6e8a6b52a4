#include "agent/agent.h"

#include "base/terminal.h"

#include <malloc.h>

#define SHORTEST_CHUNK (100 * MILLISECOND)

enum {
    CHUNKS_PER_AGE = 8
};

struct error *agent_start(struct agent *agent, const struct agent_options *options,
                          const struct record_options *recording) {
    agent->options = options;
    VECTOR_FOR_EACH(rule, &options->rules)
        TRY(triggers_add_rule(&agent->triggers, *rule));
    TRY(ring_writer_open(&agent->ring, options->folder, options->ring));
    TRY(recorder_start(recording, &agent->recorder));
    struct recorder_progress progress = recorder_progress(agent->recorder);
    agent->budget =
        (struct budget){.limit = options->max_overhead, .full_frequency = progress.frequency, .previous = progress};
    ring_writer_add(&agent->ring, recorder_profile(agent->recorder)); // so that it can be read from the start
    recorder_clear(agent->recorder);
    return NULL;
}

static struct error *keep_to_budget(struct agent *agent, const struct recorder_progress *progress) {
    bool is_over = recorder_is_over(agent->recorder);
    unsigned frequency = budget_update(&agent->budget, progress);
    bool changes = frequency != progress->frequency && !is_over;
    budget_report(&agent->budget, recorder_profile(agent->recorder), changes ? frequency : progress->frequency,
                  changes || is_over);
    if (!changes)
        return NULL;
    if (!agent->has_lowered_rate)
        log_message("lowered the rate to %u Hz to keep the overhead under %g%%; `overhead` events hold later changes",
                    frequency, agent->budget.limit);
    agent->has_lowered_rate = true;
    return recorder_set_frequency(agent->recorder, frequency);
}

static void take_snapshot(const struct agent *agent, const char *reason) {
    AUTO_FREE char *path = NULL;
    struct error *error = ring_snapshot(&agent->ring, agent->options->snapshots, reason, &path);
    if (!error)
        log_message("wrote the snapshot %s", path);
    log_error_as_warning(error);
}

struct error *agent_step(struct agent *agent) {
    int64_t interval = MIN(SECOND, MAX(agent->options->ring.max_age / CHUNKS_PER_AGE, SHORTEST_CHUNK));
    struct error *error = recorder_run(agent->recorder, interval);
    struct recorder_progress progress = recorder_progress(agent->recorder);
    error = error_first(error, keep_to_budget(agent, &progress));
    if (error)
        recorder_stop(agent->recorder);
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    triggers_observe(&agent->triggers, recorder_profile(agent->recorder), now);
    uint64_t seals = agent->ring.seals;
    ring_writer_add(&agent->ring, recorder_profile(agent->recorder));
    recorder_clear(agent->recorder);
    if (agent->ring.seals != seals)
        malloc_trim(0); // sealing takes megabytes for a moment

    bool is_last = recorder_is_over(agent->recorder);
    if (is_last)
        error = error_first(error, ring_writer_finish(&agent->ring));
    if (progress.user_signals != agent->user_signals)
        take_snapshot(agent, "signal");
    agent->user_signals = progress.user_signals;
    AUTO_FREE char *reason = triggers_take(&agent->triggers, now, is_last);
    if (reason)
        take_snapshot(agent, reason);
    return error;
}

void agent_free(struct agent *agent) {
    recorder_free(agent->recorder);
    ring_writer_free(&agent->ring);
    triggers_free(&agent->triggers);
}
