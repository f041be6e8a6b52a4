#include "store/store.h"

void store_close(struct store **store) {
    if (*store)
        (*store)->type->close(*store);
    *store = NULL;
}

int64_t store_cutoff(const struct store *store) {
    return store->max_age ? MAX(0, clock_ns(CLOCK_REALTIME) - store->max_age) : 0;
}

// Hosts send snapshots at their own rates and rows do not count them, so no one divisor would give a true mean.
static void note_snapshots(struct profile *profile) {
    static const char *const snapshot_kinds[] = {"heap", "inuse_objects", "goroutine"};
    for (size_t i = 0; profile->kinds.count && i < ARRAY_SIZE(snapshot_kinds); i++) {
        if (!str_is(profile_string(profile, profile->kinds.items[profile->default_kind].name), snapshot_kinds[i]))
            continue;
        AUTO_FREE char *note = xasprintf("%s adds up every snapshot in the range: read its shares, or for totals "
                                         "choose a range as long as one upload's interval",
                                         snapshot_kinds[i]);
        profile_add_note(profile, note);
    }
}

struct error *store_select(struct store *store, const struct store_query *query, struct profile **profile) {
    if (query->step && (query->until - query->since) / query->step >= STORE_MOST_SLOTS)
        return error_usage("the step is too short for this range of time");
    AUTO_PROFILE struct profile *result = profile_new(KEEP_TIMES | KEEP_LABELS);
    CLEANUP(answer_free) struct answer answer = {query, result, .since = MAX(query->since, store_cutoff(store))};
    if (answer.since < query->until)
        TRY(store->type->select(store, &answer));
    answer_finish(&answer);
    note_snapshots(result);
    *profile = TAKE(result);
    return NULL;
}
