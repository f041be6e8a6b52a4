#include "net/server.h"

#include <sched.h>

#include "base/terminal.h"
#include "net/http/http_server.h"
#include "net/routes.h"
#include "net/ticker.h"

enum {
    MOST_DECODERS = 8,
    QUERY_THREADS = 4,
    MOST_QUERIES_IN_HAND = 64
};

struct server {
    struct server_options *options;
    struct metrics metrics;
    struct committer committer;
    struct work_queue *decoders, *answerers;
    atomic_size_t queries_in_hand;
    struct ticker expiry;
    bool expiry_is_failing;
    struct http_server *http;
};

struct upload_job {
    struct commit commit;
    struct server *server;
    struct exchange *exchange;
};

static void reply_to_upload(struct server *server, struct exchange *exchange) {
    server->metrics.values[METRIC_PENDING_UPLOADS]--;
    http_server_finish(exchange);
}

static void finish_upload(struct commit *commit, struct error *error) {
    AUTO_FREE struct upload_job *job = (struct upload_job *)commit;
    if (error)
        exchange_fail(job->exchange, HTTP_UNAVAILABLE, error);
    else
        route_acknowledge(route_find(job->exchange->path), job->exchange);
    reply_to_upload(job->server, job->exchange);
}

static struct error *busy(void) {
    return error_new("the server is busy; try again soon");
}

static void decode_upload(void *context, void **jobs, size_t count) {
    (void)count;
    struct server *server = context;
    struct exchange *exchange = jobs[0];
    struct intake intake = {&server->options->rules, clock_ns(CLOCK_REALTIME), store_cutoff(server->options->store)};
    server->metrics.values[METRIC_RECEIVED_BYTES] += exchange->body.length;
    struct error *error = route_find(exchange->path)->decode(&intake, exchange);
    struct upload_job *job = xmalloc(sizeof(*job));
    *job = (struct upload_job){{intake, finish_upload}, server, exchange};
    if (!error && committer_submit(&server->committer, &job->commit))
        return;
    if (error)
        exchange_fail(exchange, error->kind == ERROR_LIMIT ? HTTP_TOO_LARGE : HTTP_BAD_REQUEST, error);
    else
        exchange_fail(exchange, HTTP_TOO_MANY_REQUESTS, busy());
    intake_free(&intake);
    free(job);
    reply_to_upload(server, exchange);
}

static void answer_query(void *context, void **jobs, size_t count) {
    static const enum http_status statuses[] = {
        [ERROR_FAILURE] = HTTP_UNAVAILABLE, [ERROR_USAGE] = HTTP_BAD_REQUEST, [ERROR_LIMIT] = HTTP_UNPROCESSABLE};
    (void)count;
    struct server *server = context;
    struct exchange *exchange = jobs[0];
    int64_t started = clock_ns(CLOCK_MONOTONIC);
    struct error *error = route_find(exchange->path)->answer(server->options->store, exchange);
    if (error)
        exchange_fail(exchange, statuses[error->kind], error);
    server->metrics.values[METRIC_QUERIES]++;
    server->metrics.values[METRIC_QUERY_TIME] += (uint64_t)(clock_ns(CLOCK_MONOTONIC) - started);
    server->queries_in_hand--;
    http_server_finish(exchange);
}

static void admit(void *context, struct exchange *exchange) {
    const struct server *server = context;
    const struct route *route = route_find(exchange->path);
    if (!guard_admits(&server->options->guard, route ? route->access : ACCESS_OPEN, exchange))
        return;
    if (route)
        route_check(route, exchange);
    else
        exchange_fail(exchange, HTTP_NOT_FOUND, error_new("this wick server has no such path"));
}

static void handle(void *context, struct exchange *exchange) {
    struct server *server = context;
    const struct route *route = route_find(exchange->path);
    atomic_uint_least64_t *uploads_in_hand = &server->metrics.values[METRIC_PENDING_UPLOADS];
    if (route->decode && *uploads_in_hand < server->options->max_pending) {
        ++*uploads_in_hand;
        work_queue_add(server->decoders, exchange);
        return;
    }
    if (route->answer && server->queries_in_hand < MOST_QUERIES_IN_HAND) {
        server->queries_in_hand++;
        work_queue_add(server->answerers, exchange);
        return;
    }
    if (route->decode || route->answer)
        exchange_fail(exchange, HTTP_TOO_MANY_REQUESTS, busy());
    else
        metrics_write(&server->metrics, exchange_reply(exchange, "text/plain; version=0.0.4; charset=utf-8"));
    http_server_finish(exchange);
}

static void replying(void *context, struct exchange *exchange) {
    struct server *server = context;
    const struct route *route = route_find(exchange->path);
    server->metrics.replies[exchange->status]++;
    if (route && exchange->status != HTTP_OK)
        route_word_failure(route, exchange);
}

static int64_t expire(void *context) {
    struct server *server = context;
    struct store *store = server->options->store;
    struct error *error = store->type->expire(store, store_cutoff(store));
    if (error && !server->expiry_is_failing)
        log_warning("cannot delete old uploads: %s", error->message);
    server->expiry_is_failing = error != NULL;
    error_free(error);
    return store->type->expiry_interval;
}

static size_t usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static struct error *start_parts(struct server *server) {
    struct server_options *options = server->options;
    TRY(committer_start(&server->committer));
    size_t decoders = MIN(usable_cores() + 1, MOST_DECODERS);
    TRY(work_queue_start(&(struct work_queue_options){"wick-decode", decoders, 1, 0, decode_upload, server},
                         &server->decoders));
    TRY(work_queue_start(&(struct work_queue_options){"wick-query", QUERY_THREADS, 1, 0, answer_query, server},
                         &server->answerers));
    TRY(ticker_start(&server->expiry, expire, server));
    VECTOR_FOR_EACH(scraper, &options->scrapers)
        TRY(scraper_start(*scraper, &server->committer));
    struct http_server_options http = {
        .tls_certificate = options->tls_certificate,
        .tls_key = options->tls_key,
        .max_body = options->max_body,
        .context = server,
        .admit = admit,
        .handle = handle,
        .replying = replying,
    };
    return http_server_start(&http, &options->listener, &server->http);
}

struct error *server_start(struct server_options *options, struct server **server) {
    *server = xcalloc(1, sizeof(**server));
    (*server)->options = options;
    (*server)->committer = (struct committer){options->store, &(*server)->metrics};
    struct error *error = start_parts(*server);
    if (error)
        server_stop(TAKE(*server));
    return error;
}

void server_stop(struct server *server) {
    VECTOR_FOR_EACH(scraper, &server->options->scrapers)
        scraper_cancel(*scraper);
    if (server->http)
        http_server_stop(server->http);
    while (server->options->scrapers.count)
        scraper_free(vector_pop(&server->options->scrapers));
    ticker_stop(&server->expiry);
    work_queue_stop(server->answerers);
    work_queue_stop(server->decoders);
    committer_stop(&server->committer);
    free(server);
}
