// Decides from a recording's own events when a snapshot is due: a crash, an OOM kill, or a rule of the user's.
#pragma once

#include "model/profile.h"

struct trigger_rule {
    const char *metric; // "cpu" or "rss"
    const char *field;  // of the `usage` event
    int64_t threshold;
    int64_t duration;
    struct map since; // pid -> when it passed the threshold, or 0 once the rule has fired for it
};

// Starts as zero.
struct triggers {
    VECTOR(struct trigger_rule) rules;
    char pending[96]; // the reason of a snapshot that is due
    int64_t quiet_until;
};

// `text` is like "cpu>90% for 30s" or "rss>2G". It holds for a process by itself, where 100% is one core.
MUST_USE struct error *triggers_add_rule(struct triggers *triggers, const char *text);

// Looks at the events of the latest chunk. `now` is on CLOCK_MONOTONIC, and above zero.
void triggers_observe(struct triggers *triggers, const struct profile *profile, int64_t now);

// The reason for a snapshot, such as "crash-nginx-1234", which the caller frees; or NULL. Those that come in quick
// succession, as in a crash loop, wait and share one, unless `is_last`.
char *triggers_take(struct triggers *triggers, int64_t now, bool is_last);

void triggers_free(struct triggers *triggers);
