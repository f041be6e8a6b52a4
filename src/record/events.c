#include "record/events.h"

#include "record/state.h"

#include <stdio.h>

#define LONG_EVENT (10 * MILLISECOND)

enum {
    MOST_FIELDS = 16
};

struct event_rate {
    uint32_t burst; // a JVM loads thousands of classes as it starts
    uint32_t per_second;
};

static struct event_rate rate_of(const struct recorder *recorder) {
    return recorder->options->is_continuous ? (struct event_rate){2000, 20} : (struct event_rate){20000, 2000};
}

static struct event_allowance *allowance_of(struct recorder *recorder, const char *type) {
    struct event_limiter *limiter = &recorder->limiter;
    VECTOR_FOR_EACH(known, &limiter->types) {
        if (strncmp(known->type, type, sizeof known->type - 1) == 0)
            return known;
    }
    struct event_allowance added = {.left = rate_of(recorder).burst};
    snprintf(added.type, sizeof added.type, "%s", type);
    vector_push(&limiter->types, added);
    return &vector_last(&limiter->types);
}

void events_drop_hits(void *recorder, uint64_t count) {
    allowance_of(recorder, "probe")->dropped += count;
}

bool events_admit(struct recorder *recorder, const char *type) {
    struct event_allowance *allowance = allowance_of(recorder, type);
    if (allowance->left == 0) {
        allowance->dropped++;
        return false;
    }
    allowance->left--;
    return true;
}

static labels_id labels_of_event(struct recorder *recorder, const struct runtime_event *event) {
    struct subject *subject = subjects_find(recorder, event->pid);
    if (subject)
        return labels_of_thread(recorder, subject, event->tid, NULL, NULL);
    labels_id labels = profile_with_label(recorder->profile, 0, "host", str_from(recorder->host));
    return event->pid > 0 ? profile_with_number_label(recorder->profile, labels, "pid", event->pid) : labels;
}

void events_add_admitted(struct recorder *recorder, const struct runtime_event *event) {
    struct profile *profile = recorder->profile;
    struct field fields[MOST_FIELDS];
    size_t count = MIN(event->field_count, MOST_FIELDS);
    for (size_t i = 0; i < count; i++) {
        const struct runtime_field *field = &event->fields[i];
        fields[i] = field->text ? field_string(profile, field->key, str_from(field->text))
                                : field_integer(profile, field->key, field->number);
    }
    struct event added = {
        .time = recorder_time(recorder, (int64_t)event->time_ns),
        .duration = (int64_t)MIN(event->duration_ns, (uint64_t)recorder->now),
        .type = profile_add_text(profile, event->type),
        .labels = labels_of_event(recorder, event),
    };
    profile_add_event(profile, added, fields, count);
}

// A flood of short collections must not hide the long one that explains a slow request, so long events have a reserve.
static bool admit_from_reserve(struct recorder *recorder, const struct runtime_event *event) {
    if (event->duration_ns < LONG_EVENT || allowance_of(recorder, event->type)->left > 0)
        return false;
    struct event_allowance *reserve = allowance_of(recorder, "long");
    if (reserve->left == 0)
        return false;
    reserve->left--;
    return true;
}

void events_add(void *recorder, const struct runtime_event *event) {
    if (admit_from_reserve(recorder, event) || events_admit(recorder, event->type))
        events_add_admitted(recorder, event);
}

void events_tick(struct recorder *recorder) {
    struct event_rate rate = rate_of(recorder);
    VECTOR_FOR_EACH(allowance, &recorder->limiter.types) {
        allowance->left = MIN(allowance->left + rate.per_second, rate.burst);
        if (allowance->dropped == 0)
            continue;
        const struct runtime_field fields[] = {{"type", allowance->type, 0},
                                               {"count", NULL, (int64_t)allowance->dropped}};
        events_add_admitted(recorder, &(struct runtime_event){.type = "dropped",
                                                              .time_ns = (uint64_t)recorder->now,
                                                              .fields = fields,
                                                              .field_count = ARRAY_SIZE(fields)});
        allowance->dropped = 0;
    }
}
