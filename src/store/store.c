#include "store/store.h"

void store_close(struct store **store) {
    if (*store)
        (*store)->type->close(*store);
    *store = NULL;
}

int64_t store_cutoff(const struct store *store) {
    return store->max_age ? MAX(0, clock_ns(CLOCK_REALTIME) - store->max_age) : 0;
}

struct error *store_select(struct store *store, const struct store_query *query, struct profile **profile) {
    if (query->step && (query->until - query->since) / query->step >= STORE_MOST_SLOTS)
        return error_usage("the step is too short for this range of time");
    AUTO_PROFILE struct profile *result = profile_new(KEEP_TIMES | KEEP_LABELS);
    CLEANUP(answer_free) struct answer answer = {query, result, .since = MAX(query->since, store_cutoff(store))};
    if (answer.since < query->until)
        TRY(store->type->select(store, &answer));
    answer_finish(&answer);
    *profile = TAKE(result);
    return NULL;
}
