#include "net/ingest/scraper.h"

#include "base/hash.h"
#include "base/terminal.h"
#include "codec/url.h"
#include "format/pprof.h"
#include "net/ingest/cumulative.h"
#include "net/ingest/decoders.h"
#include "net/ticker.h"
#include "store/http_client.h"

#define PPROF_PATH "/debug/pprof"

enum {
    HTTP_MISSING = 404
};
static const int64_t patience = 30 * SECOND;

// `heap` holds the allocations too. The CPU profile comes last, so that the others have their baseline from the start.
static const char *const pages[] = {"heap", "mutex", "block", "goroutine", "profile"};
#define CPU_PAGE (ARRAY_SIZE(pages) - 1)

struct scraper {
    const char *url;
    int64_t interval;
    const struct intake_rules *rules;
    struct upload_hints hints;
    struct committer *committer;
    struct http_client client;
    struct buffer earlier[ARRAY_SIZE(pages)]; // each page as it was last stored, still compressed
    bool is_failing;
    struct ticker ticker;
};

static struct error *fetch(struct scraper *scraper, size_t page, struct buffer *body) {
    bool has_path = str_ends_with(url_split(str_from(scraper->url)).path, PPROF_PATH);
    AUTO_FREE char *path = xasprintf("%s/%s", has_path ? "" : PPROF_PATH, pages[page]);
    AUTO_FREE char *seconds = xasprintf("%lld", (long long)(scraper->interval / SECOND));
    AUTO_BUFFER struct buffer url = {0};
    url_join(&url, scraper->url, path);
    if (page == CPU_PAGE)
        url_add_parameter(&url, "seconds", str_from(seconds));
    struct http_call call = {
        .url = buffer_text(&url),
        .timeout = scraper->interval + patience,
        .reply_limit = scraper->rules->max_unpacked,
        .cancel = &scraper->ticker.stopping,
    };
    int status = 0;
    TRY(http_send(&scraper->client, &call, &status, body));
    if (status == HTTP_MISSING && page != CPU_PAGE) // a service may offer only some
        body->length = 0;
    else if (status != HTTP_OK)
        return http_status_error(status, buffer_str(body));
    return NULL;
}

static struct error *read_page(const struct scraper *scraper, const struct buffer *body, struct profile **profile) {
    struct intake intake = {.rules = scraper->rules};
    AUTO_BUFFER struct buffer pprof = {0};
    TRY(intake_unpack(&intake, buffer_str(body), &pprof));
    return intake_read(&format_pprof, buffer_str(&pprof), profile);
}

static struct error *take_in(struct scraper *scraper, size_t page, struct buffer *body, struct intake *intake) {
    scraper->hints.start = clock_ns(CLOCK_REALTIME); // this machine's clock, which is the one that queries go by
    TRY(fetch(scraper, page, body));
    if (!body->length)
        return NULL;
    scraper->hints.end = clock_ns(CLOCK_REALTIME);
    scraper->hints.is_block = strcmp(pages[page], "block") == 0;
    AUTO_PROFILE struct profile *profile = NULL;
    AUTO_PROFILE struct profile *earlier = NULL;
    TRY(read_page(scraper, body, &profile));
    if (scraper->earlier[page].length)
        TRY(read_page(scraper, &scraper->earlier[page], &earlier));
    subtract_cumulative(profile, earlier);
    return intake_add(intake, hash_bytes(body->data, body->length), TAKE(profile), &scraper->hints);
}

// A page becomes the baseline only once it is stored, so what a failed round missed is in the next one.
static struct error *scrape(struct scraper *scraper, size_t first_page, size_t end_page) {
    CLEANUP(intake_free) struct intake intake = {.rules = scraper->rules};
    struct buffer bodies[ARRAY_SIZE(pages)] = {0};
    struct error *error = NULL;
    for (size_t page = first_page; page < end_page && !error; page++)
        error = error_wrap(take_in(scraper, page, &bodies[page], &intake), "%s", pages[page]);
    if (!error)
        error = committer_store(scraper->committer, &intake);
    for (size_t page = first_page; page < end_page; page++) {
        bool is_baseline = !error && page != CPU_PAGE;
        buffer_free(is_baseline ? &scraper->earlier[page] : &bodies[page]);
        if (is_baseline)
            scraper->earlier[page] = bodies[page];
    }
    return error;
}

static int64_t scrape_round(void *context) {
    struct scraper *scraper = context;
    int64_t started = clock_ns(CLOCK_MONOTONIC);
    struct error *error = scrape(scraper, 0, CPU_PAGE);
    error = error_first(error, scrape(scraper, CPU_PAGE, CPU_PAGE + 1));
    scraper->committer->metrics->values[METRIC_SCRAPES]++;
    scraper->committer->metrics->values[METRIC_SCRAPE_FAILURES] += error != NULL;
    AUTO_FREE char *shown = url_for_display(scraper->url);
    if (error && !scraper->is_failing && !scraper->ticker.stopping)
        log_warning("cannot scrape %s, and will keep trying: %s", shown, error->message);
    else if (!error && scraper->is_failing)
        log_message("scraping %s again", shown);
    scraper->is_failing = error != NULL;
    error_free(error);
    return MAX(0, started + scraper->interval - clock_ns(CLOCK_MONOTONIC));
}

static struct error *parse_target(const char *target, struct scraper *scraper) {
    const char *labels_end = is_http_url(target) ? NULL : strchr(target, '}');
    const char *equals = is_http_url(target) ? NULL : strchr(labels_end ? labels_end : target, '=');
    scraper->url = equals ? equals + 1 : target;
    TRY(url_check(scraper->url));
    struct url_parts parts = url_split(str_from(scraper->url));
    vector_push(&scraper->hints.labels, (struct named_label){STR("host"), parts.host});
    vector_push(&scraper->hints.labels, (struct named_label){STR("instance"), parts.address});
    return parse_service_name(equals ? str_between(target, equals) : parts.address, &scraper->hints);
}

struct error *scraper_new(const char *target, int64_t interval, const struct intake_rules *rules,
                          struct scraper **scraper) {
    if (interval < SECOND)
        return error_usage("--scrape-interval must be at least 1s, which is Go's shortest CPU profile");
    *scraper = xcalloc(1, sizeof(**scraper));
    (*scraper)->interval = interval / SECOND * SECOND;
    (*scraper)->rules = rules;
    struct error *error = error_wrap(parse_target(target, *scraper), "--scrape");
    if (error)
        scraper_free(TAKE(*scraper));
    return error;
}

struct error *scraper_start(struct scraper *scraper, struct committer *committer) {
    scraper->committer = committer;
    TRY(http_client_load());
    return ticker_start(&scraper->ticker, scrape_round, scraper);
}

void scraper_cancel(struct scraper *scraper) {
    scraper->ticker.stopping = true;
}

void scraper_free(struct scraper *scraper) {
    ticker_stop(&scraper->ticker);
    http_client_close(&scraper->client);
    vector_free(&scraper->hints.labels);
    for (size_t page = 0; page < ARRAY_SIZE(pages); page++)
        buffer_free(&scraper->earlier[page]);
    free(scraper);
}
