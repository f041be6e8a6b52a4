#include <math.h>

#include "base/limits.h"
#include "model/profile.h"

// Times within this bound can be subtracted from one another without overflow. It is reached in the year 2116.
#define TIME_BOUND (INT64_MAX / 2)

static struct error *check_strings(const struct profile *profile) {
    VECTOR_FOR_EACH(text, &profile->strings.entries) {
        if (text->length > LIMIT_NAME_BYTES)
            return error_limit("a name of %zu bytes is past the limit of %d", text->length, LIMIT_NAME_BYTES);
    }
    return NULL;
}

static struct error *check_frames(const struct profile *profile) {
    VECTOR_FOR_EACH(frame, &profile->frames) {
        if (MAX(frame->name, MAX(frame->file, frame->module)) >= profile->strings.entries.count ||
            frame->kind >= FRAME_KIND_COUNT || frame->role >= ROLE_COUNT || frame->tier >= TIER_COUNT)
            return error_new("a frame is malformed");
    }
    return NULL;
}

static struct error *check_stacks(const struct profile *profile) {
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        if (profile->stacks.items[id].parent >= id || profile->stacks.items[id].frame >= profile->frames.count)
            return error_new("a stack is malformed");
    }
    return NULL;
}

static struct error *check_depths(const struct profile *profile) {
    if (profile->stacks.count <= LIMIT_STACK_DEPTH)
        return NULL;
    AUTO_FREE uint32_t *depths = xcalloc_table(profile->stacks.count, sizeof(*depths));
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        depths[id] = depths[profile->stacks.items[id].parent] + 1;
        if (depths[id] > LIMIT_STACK_DEPTH)
            return error_limit("a stack's depth is past the limit of %d frames", LIMIT_STACK_DEPTH);
    }
    return NULL;
}

static bool has_context(const struct profile *profile, stack_id stack, labels_id labels) {
    return stack < profile->stacks.count && labels < profile->label_sets.entries.count;
}

static struct error *check_samples_and_events(const struct profile *profile) {
    VECTOR_FOR_EACH(sample, &profile->samples) {
        if (!has_context(profile, sample->stack, sample->labels) || sample->kind >= profile->kinds.count)
            return error_new("a sample is malformed");
        if (!(sample->weight >= 0 && sample->weight < 1e30L))
            return error_new("a sample has the value %Lg, which is negative or too large", sample->weight);
    }
    VECTOR_FOR_EACH(event, &profile->events) {
        if (!has_context(profile, event->stack, event->labels) || event->type >= profile->strings.entries.count)
            return error_new("an event is malformed");
        if (event->duration < -TIME_BOUND || event->duration > TIME_BOUND)
            return error_new("an event's duration is out of range");
    }
    return NULL;
}

struct error *profile_validate(const struct profile *profile) {
    if (profile->kinds.count > LIMIT_KINDS)
        return error_limit("the number of kinds of sample is past the limit of %d", LIMIT_KINDS);
    if (profile->start != NO_TIME && (profile->start < -TIME_BOUND || profile->end > TIME_BOUND))
        return error_new("a time is out of range");
    TRY(check_strings(profile));
    TRY(check_frames(profile));
    TRY(check_stacks(profile));
    TRY(check_depths(profile));
    return check_samples_and_events(profile);
}
