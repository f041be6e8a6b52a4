// The URL of a `wick serve` as a SOURCE. The server selects by time, kind and label, and merges.
#include "cli/sources.h"
#include "codec/json_reader.h"
#include "codec/url.h"
#include "format/wick.h"
#include "net/http/exchange.h"
#include "net/token.h"
#include "store/http_client.h"

enum {
    LARGEST_ANSWER = 1 << 30
};
static const int64_t timeout = 10 * MINUTE;

static struct error *get(struct buffer *url, struct buffer *reply) {
    AUTO_FREE char *token = NULL;
    TRY(token_load(NULL, READ_TOKEN_VARIABLE, &token));
    bool has_own = url_split(buffer_str(url)).credentials.length > 0;
    struct http_call call = {
        .url = buffer_text(url), .token = has_own ? NULL : token, .timeout = timeout, .reply_limit = LARGEST_ANSWER};
    CLEANUP(http_client_close) struct http_client client = {0};
    int status = 0;
    TRY(error_advise(http_send(&client, &call, &status, reply), "is `wick serve` running there?"));
    if (status == HTTP_OK)
        return NULL;
    if (status == HTTP_NOT_FOUND)
        return error_new("this is not the address of a `wick serve`; to read a profile from a URL, pipe it from curl");
    struct error *error = http_status_error(status, buffer_str(reply));
    return status == HTTP_UNAUTHORIZED ? error_advise(error, "put it in " READ_TOKEN_VARIABLE) : error;
}

static struct error *find_start(const char *server, int64_t *start) {
    AUTO_BUFFER struct buffer url = {0};
    AUTO_BUFFER struct buffer reply = {0};
    url_join(&url, server, "/api/v1/kinds");
    TRY(get(&url, &reply));
    AUTO_JSON_READER struct json_reader json = json_reader_over(buffer_str(&reply));
    struct str key;
    for (bool more = json_enter_object(&json); more && json_next_key(&json, &key);) {
        if (!str_is(key, "start_ms")) {
            json_skip(&json);
            continue;
        }
        int64_t milliseconds = json_read_integer(&json);
        *start = MIN(MAX(milliseconds, 0), INT64_MAX / 2 / MILLISECOND) * MILLISECOND;
    }
    return json_error(&json);
}

// A server's recording ends now. Its start is asked for only when a time is an offset from it.
static struct error *resolve_range(const char *server, const struct selection *selection, struct time_range *range) {
    int64_t now = clock_ns(CLOCK_REALTIME);
    struct time_range shifted;
    TRY(selection_time_range(selection, 0, now, range));
    TRY(selection_time_range(selection, SECOND, now, &shifted));
    if (shifted.since == range->since && shifted.until == range->until)
        return NULL;
    int64_t start = 0;
    TRY(find_start(server, &start));
    return selection_time_range(selection, start, now, range);
}

static struct error *build_url(const char *server, const struct selection *selection,
                               const struct read_options *options, struct buffer *url) {
    struct time_range range = {options->since, options->until};
    if (!options->has_time_range)
        TRY(resolve_range(server, selection, &range));
    url_join(url, server, "/api/v1/profile");
    if (range.since > 0)
        url_add_parameter(url, "since", str_from(format_timestamp(range.since).text));
    if (range.until < INT64_MAX)
        url_add_parameter(url, "until", str_from(format_timestamp(range.until).text));
    if (selection->event)
        url_add_parameter(url, "event", str_from(selection->event));
    VECTOR_FOR_EACH(label, &selection->labels)
        url_add_parameter(url, "label", str_from(*label));
    if (selection->group_by)
        url_add_parameter(url, "keep", str_from(selection->group_by));
    return NULL;
}

static struct error *read_server(const char *source, const struct load_request *request,
                                 const struct read_options *options, struct profile *profile) {
    AUTO_FREE char *shown = url_for_display(source);
    AUTO_BUFFER struct buffer url = {0};
    AUTO_BUFFER struct buffer reply = {0};
    TRY(url_check(source));
    TRY(error_wrap(build_url(source, request->selection, options, &url), "%s", shown));
    TRY(error_wrap(get(&url, &reply), "%s", shown));
    if (!str_starts_with(buffer_str(&reply), WICK_MAGIC))
        return error_new("%s: this is not the address of a `wick serve`", shown);
    AUTO_INPUT struct input input;
    input_from_memory(&input, buffer_str(&reply), shown);
    TRY(format_read(&format_wick, &input, &(struct read_options){0}, profile));
    // So that an empty report can say what it is of.
    if (!profile->kinds.count && request->source_count == 1)
        profile_add_kind(profile, str_from(options->kind ? options->kind : "cpu"), STR(UNIT_SAMPLES));
    return NULL;
}

const struct source_type source_url = {.claims = is_http_url, .read = read_server, .selects_time_and_labels = true};
