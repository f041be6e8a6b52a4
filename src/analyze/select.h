// The selection flags that every reading command takes, applied to a profile in place.
#pragma once

#include "model/measure.h"

// As the user wrote it; all zeros selects everything.
struct selection {
    const char *event;
    const char *value; // "samples", "weight" or "bytes"
    const char *since, *until, *last;
    text_vector labels; // KEY=VALUE; values of one key are alternatives
    text_vector focus, ignore, hide;
    const char *group_by;
    bool lines;
};

// `since` is included and `until` is not.
struct time_range {
    int64_t since, until;
};

// Finds malformed times, labels and patterns before anything is read.
MUST_USE struct error *selection_check(const struct selection *selection);
bool selection_has_times(const struct selection *selection);
// The `enum profile_keep` bits without which the selection cannot be applied.
unsigned selection_needs(const struct selection *selection);

// Offsets count from `start` and --last from `end`; a time of day means its occurrence nearest to that span.
MUST_USE struct error *selection_time_range(const struct selection *selection, int64_t start, int64_t end,
                                            struct time_range *range);
// A wait that crosses an edge of the range keeps the part inside.
void select_time_range(struct profile *profile, struct time_range range);
void select_labels(struct profile *profile, const text_vector *labels);
// --focus, --ignore, --hide and --group-by.
MUST_USE struct error *select_stacks(struct profile *profile, const struct selection *selection);
// --event and --value. Other kinds stay in the profile. Without any kind, `measure->kind` is NO_KIND.
MUST_USE struct error *select_measure(const struct profile *profile, const struct selection *selection,
                                      struct measure *measure);
// Drops the samples of every other kind.
void select_only_kind(struct profile *profile, kind_id kind);
// Turns every stack upside down, so that leaves become roots.
void reverse_stacks(struct profile *profile);

// Splits KEY=VALUE at the first '='.
MUST_USE struct error *parse_label(const char *text, struct str *key, struct str *value);
