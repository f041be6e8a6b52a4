#include "cli/earlier.h"

#include <sys/stat.h>

#include "codec/url.h"

bool source_can_be_read_again(const char *source) {
    struct stat status;
    if (strcmp(source, "-") == 0)
        return false;
    return stat(source, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
}

int64_t loaded_duration(const struct loaded *loaded) {
    const struct profile *profile = loaded->profile;
    return profile->start == NO_TIME || profile->end == NO_TIME ? 0 : profile->end - profile->start;
}

void loaded_match_kind(struct loaded *side, const struct loaded *model) {
    struct measure wanted = {model->measure.kind};
    kind_id found = NO_KIND;
    for (kind_id kind = 0; kind < side->profile->kinds.count; kind++) {
        struct measure offered = {kind};
        if (strcmp(measure_name(side->profile, offered), measure_name(model->profile, wanted)) == 0 &&
            strcmp(measure_unit(side->profile, offered), measure_unit(model->profile, wanted)) == 0)
            found = kind;
    }
    side->measure = (struct measure){found, model->measure.value};
}

// A server's answer covers only the uploads that it holds, but the range that was asked for is what counts.
static struct error *cover_asked_range(const struct selection *selection, struct profile *profile) {
    int64_t now = clock_ns(CLOCK_REALTIME);
    struct time_range range;
    TRY(selection_time_range(selection, profile->start == NO_TIME ? now : profile->start, now, &range));
    profile_cover_time(profile, MAX(range.since, 0));
    profile_cover_time(profile, MIN(range.until, now));
    return NULL;
}

struct error *sources_load_earlier(struct load_request request, struct loaded *later, struct loaded *earlier) {
    bool is_server = is_http_url(request.sources[0]);
    if (is_server)
        TRY(cover_asked_range(request.selection, later->profile));
    int64_t end = later->profile->start == NO_TIME ? 0 : later->profile->start;
    struct short_text since = format_timestamp(end - MAX(loaded_duration(later), 1));
    struct short_text until = format_timestamp(end);
    struct selection selection = *request.selection;
    selection.since = since.text;
    selection.until = until.text;
    selection.last = NULL;
    request.selection = &selection;
    request.may_be_empty = true;
    request.keeps_all_kinds = true;
    TRY(sources_load(&request, earlier));
    loaded_match_kind(earlier, later);
    return is_server && earlier->profile->samples.count ? cover_asked_range(&selection, earlier->profile) : NULL;
}
