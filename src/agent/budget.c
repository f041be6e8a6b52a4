#include "agent/budget.h"

#include "base/units.h"

#define REPORT_INTERVAL (10 * SECOND)
#define SHORTEST_READING (SECOND / 2)
#define AIM 0.8          // of the limit, when the rate is lowered
#define ROOM_TO_RISE 0.5 // of the limit
#define RISE 1.5
#define DEAR_SAMPLE (100 * MICROSECOND)
#define SMALL_PART 0.2 // of the limit

// The cheapest of the last seconds decides a fall, so that loading one large program's tables does not cause one,
// and the dearest decides a rise.
// `sampling` is the most, in percent, that the samples themselves are likely to have cost.
static unsigned choose_frequency(const struct budget *budget, unsigned frequency, double sampling) {
    double least = budget->readings[0];
    double most = budget->readings[0];
    for (size_t i = 1; i < BUDGET_READINGS; i++) {
        least = MIN(least, budget->readings[i]);
        most = MAX(most, budget->readings[i]);
    }
    // A nearly idle machine that starts many processes would lose its few samples and save nothing.
    bool would_not_help = sampling < SMALL_PART * budget->limit && least < 2 * budget->limit;
    if (least > budget->limit && !would_not_help) {
        unsigned lower = (unsigned)(frequency * AIM * budget->limit / least);
        return MAX(lower, MIN(frequency, BUDGET_LOWEST_FREQUENCY));
    }
    if (most < ROOM_TO_RISE * budget->limit)
        return MIN((unsigned)(frequency * RISE), budget->full_frequency);
    return frequency;
}

unsigned budget_update(struct budget *budget, const struct recorder_progress *progress) {
    int64_t elapsed = progress->elapsed - budget->previous.elapsed;
    if (elapsed < SHORTEST_READING)
        return progress->frequency;
    int64_t cost = progress->cost - budget->previous.cost;
    int64_t profiled = MAX(progress->target_cpu - budget->previous.target_cpu, elapsed);
    double sampling = 100.0 * (double)(progress->samples - budget->previous.samples) * DEAR_SAMPLE / (double)profiled;
    budget->previous = *progress;
    budget->cost += cost;
    budget->profiled += profiled;
    budget->readings[budget->reading_count++ % BUDGET_READINGS] = 100.0 * (double)cost / (double)profiled;
    if (budget->limit == 0 || budget->reading_count < BUDGET_READINGS)
        return progress->frequency;
    unsigned frequency = choose_frequency(budget, progress->frequency, sampling);
    if (frequency != progress->frequency)
        budget->reading_count = 0;
    return frequency;
}

void budget_report(struct budget *budget, struct profile *profile, unsigned frequency, bool is_due) {
    int64_t span = budget->previous.elapsed - budget->reported_at;
    if (budget->profiled == 0 || (span < REPORT_INTERVAL && !is_due))
        return;
    int64_t thousandths = (int64_t)(100000.0 * (double)budget->cost / (double)budget->profiled);
    const struct field fields[] = {
        field_real(profile, "percent", (double)thousandths / 1000),
        field_integer(profile, "cost_ns", budget->cost),
        field_integer(profile, "profiled_ns", budget->profiled),
        field_integer(profile, "frequency", frequency),
    };
    struct event event = {.time = profile->end, .type = profile_add_text(profile, "overhead")};
    profile_add_event(profile, event, fields, ARRAY_SIZE(fields));
    budget->reported_at = budget->previous.elapsed;
    budget->cost = budget->profiled = 0;
}
