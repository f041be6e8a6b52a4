// --since, --until and --last.
#include <math.h>

#include "analyze/select.h"

bool selection_has_times(const struct selection *selection) {
    return selection->since || selection->until || selection->last;
}

static int64_t local_time_on(int64_t day, int days_later, int64_t since_midnight) {
    time_t seconds = day / SECOND;
    struct tm parts;
    localtime_r(&seconds, &parts);
    parts.tm_mday += days_later;
    parts.tm_hour = (int)(since_midnight / HOUR);
    parts.tm_min = parts.tm_sec = 0;
    parts.tm_isdst = -1;
    return mktime(&parts) * SECOND + since_midnight % HOUR;
}

// The latest occurrence inside the span, or else the nearest outside it.
static int64_t nearest_time_of_day(int64_t since_midnight, int64_t start, int64_t end) {
    int64_t best = 0;
    int64_t least_distance = INT64_MAX;
    for (int days_later = -1; days_later <= 1; days_later++) {
        int64_t time = local_time_on(end, days_later, since_midnight);
        int64_t distance = MAX(MAX(start - time, time - end), 0);
        if (distance <= least_distance) {
            best = time;
            least_distance = distance;
        }
    }
    return best;
}

static struct error *resolve_time(const char *flag, const char *text, int64_t start, int64_t end, int64_t *time) {
    // No offset is 31 years long, so a number this large is seconds since 1970, as `date +%s` prints them.
    const int64_t least_unix_time = 1000000000 * SECOND;
    int64_t amount_of_time = 0;
    if (parse_timestamp(str_from(text), time))
        return NULL;
    if (parse_time_of_day(str_from(text), &amount_of_time)) {
        *time = nearest_time_of_day(amount_of_time, start, end);
        return NULL;
    }
    struct error *error = parse_duration(text, &amount_of_time);
    if (error) {
        error_free(error);
        return error_usage("%s: '%s' is not a time; write it like 2026-01-31T03:00:00Z, 03:00, or 1.5s from the start",
                           flag, text);
    }
    *time = amount_of_time >= least_unix_time ? amount_of_time : start + amount_of_time;
    return NULL;
}

struct error *selection_time_range(const struct selection *selection, int64_t start, int64_t end,
                                   struct time_range *range) {
    *range = (struct time_range){NO_TIME + 1, INT64_MAX};
    if (selection->last && selection->since)
        return error_usage("--last and --since both set the start; give one of them");
    if (selection->since)
        TRY(resolve_time("--since", selection->since, start, end, &range->since));
    if (selection->until) {
        // In `--since 23:50 --until 00:10` the end is the first one after the start.
        int64_t first = selection->since ? range->since : start;
        int64_t time_of_day = 0;
        if (selection->since && parse_time_of_day(str_from(selection->until), &time_of_day))
            range->until = nearest_time_of_day(time_of_day, first, first + DAY - 1);
        else
            TRY(resolve_time("--until", selection->until, start, end, &range->until));
    }
    if (selection->last) {
        int64_t length = 0;
        TRY(error_wrap(parse_duration(selection->last, &length), "--last"));
        range->since = MIN(range->until, end) - length;
        // A ring whose clock was put back holds older samples with later times.
        if (!selection->until && end < INT64_MAX - MINUTE)
            range->until = end + MINUTE;
    }
    return NULL;
}

// Which of a kind's samples are whole waits, which begin at their time and last for their weight.
enum lasting {
    NONE_LAST,
    SINGLES_LAST, // one that stands for several waits has no single extent
    RUNS_LAST,    // a sleeping thread's wall samples are merged into one
};

static enum lasting lasting_of(const struct profile *profile, kind_id id) {
    struct str name = profile_string(profile, profile->kinds.items[id].name);
    if (!str_is(profile_string(profile, profile->kinds.items[id].unit), UNIT_NANOSECONDS))
        return NONE_LAST;
    if (str_is(name, "wall"))
        return RUNS_LAST;
    return str_is(name, "offcpu") || str_is(name, "lock") || str_is(name, "io") ? SINGLES_LAST : NONE_LAST;
}

static bool clip_sample(struct sample *sample, enum lasting lasting, struct time_range range) {
    if (sample->time == NO_TIME || sample->time >= range.until)
        return false;
    if (lasting != (sample->count == 1 ? SINGLES_LAST : RUNS_LAST) || sample->weight <= 0)
        return sample->time >= range.since;
    int64_t begin = MAX(sample->time, range.since);
    amount inside = fminl(sample->time + sample->weight, range.until) - begin;
    if (inside <= 0)
        return false;
    sample->bytes = (uint64_t)roundl((uint64_t)sample->bytes * fminl(inside / sample->weight, 1));
    sample->count = (uint64_t)ceill(sample->count * fminl(inside / sample->weight, 1));
    sample->weight = fminl(inside, sample->weight);
    sample->time = begin;
    return true;
}

void select_time_range(struct profile *profile, struct time_range range) {
    AUTO_FREE enum lasting *lasts = xcalloc(profile->kinds.count, sizeof(*lasts));
    for (kind_id id = 0; id < profile->kinds.count; id++)
        lasts[id] = lasting_of(profile, id);
    size_t kept = 0;
    VECTOR_FOR_EACH(sample, &profile->samples) {
        if (clip_sample(sample, lasts[sample->kind], range))
            profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;

    kept = 0;
    map_clear(&profile->event_counts);
    VECTOR_FOR_EACH(event, &profile->events) {
        if (event->time == NO_TIME || event->time >= range.until || event->time + event->duration < range.since)
            continue;
        profile_count_events(profile, event->type, 1);
        profile->events.items[kept++] = *event;
    }
    profile->events.count = kept;

    if (profile->start == NO_TIME)
        return;
    profile->start = MAX(profile->start, range.since);
    profile->end = MAX(MIN(profile->end, range.until), profile->start);
}
