// wick serve
#include <signal.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "net/server.h"
#include "net/token.h"

#define LOGIN_VARIABLE "WICK_CLICKHOUSE_LOGIN"

enum {
    LARGEST_PEM = 1 << 20
};
static const uint64_t default_max_size = UINT64_C(10) << 30;

struct serve_settings {
    const char *listen, *dir;
    struct clickhouse_options clickhouse;
    int64_t max_age;
    uint64_t max_size;
    text_vector scrape, dropped_labels, allowed_hosts;
    int64_t scrape_interval;
    const char *read_token_file, *write_token_file, *tls_cert, *tls_key;
    uint64_t max_body, max_unpacked;
    int64_t max_pending;
};

#define SETTING(name) offsetof(struct serve_settings, name)

static const struct flag store_flags[] = {
    {"dir", 0, FLAG_TEXT, SETTING(dir), "DIR", "keep profiles in this folder"},
    {"clickhouse", 0, FLAG_LIST, SETTING(clickhouse.urls), "URL",
     "or in ClickHouse, at its HTTP port; once for each node. USER:PASSWORD goes in " LOGIN_VARIABLE},
    {"cluster", 0, FLAG_TEXT, SETTING(clickhouse.cluster), "NAME", "the ClickHouse cluster that those nodes form"},
    {"database", 0, FLAG_TEXT, SETTING(clickhouse.database), "NAME", "the ClickHouse database (wick)"},
    {"max-age", 0, FLAG_DURATION, SETTING(max_age), "DURATION", "forget profiles older than this, such as 14d"},
    {"max-size", 0, FLAG_SIZE, SETTING(max_size), "SIZE", "keep the folder under this size (10G)"},
    {0},
};

static const struct flag intake_flags[] = {
    {"scrape", 0, FLAG_LIST, SETTING(scrape), "[NAME=]URL", "collect a Go service's /debug/pprof; repeatable"},
    {"scrape-interval", 0, FLAG_DURATION, SETTING(scrape_interval), "DURATION", "the length of each round (10s)"},
    {"drop-label", 0, FLAG_LIST, SETTING(dropped_labels), "KEY", "do not store this label, such as tid; repeatable"},
    {"max-body", 0, FLAG_SIZE, SETTING(max_body), "SIZE", "refuse a larger upload (16M)"},
    {"max-unpacked", 0, FLAG_SIZE, SETTING(max_unpacked), "SIZE", "or one that unpacks to more (4 times --max-body)"},
    {"max-pending", 0, FLAG_INTEGER, SETTING(max_pending), "COUNT", "answer 429 with this many uploads in hand (1024)"},
    {0},
};

static const struct flag access_flags[] = {
    {"listen", 0, FLAG_TEXT, SETTING(listen), "HOST:PORT", "127.0.0.1:4040 by default; port 0 picks a free one"},
    {"write-token-file", 0, FLAG_TEXT, SETTING(write_token_file), "FILE",
     "the token that uploads need; or set " WRITE_TOKEN_VARIABLE},
    {"read-token-file", 0, FLAG_TEXT, SETTING(read_token_file), "FILE",
     "the token that queries and the page need; or set " READ_TOKEN_VARIABLE},
    {"tls-cert", 0, FLAG_TEXT, SETTING(tls_cert), "FILE", "serve HTTPS with this certificate chain, in PEM"},
    {"tls-key", 0, FLAG_TEXT, SETTING(tls_key), "FILE", "its private key"},
    {"allow-host", 0, FLAG_LIST, SETTING(allowed_hosts), "NAME", "on loopback, also answer to a proxy's name"},
    {0},
};

// What the server borrows.
struct resources {
    struct server_options options;
    char *read_token, *write_token;
    struct buffer certificate, key;
};

static void resources_free(struct resources *resources) {
    VECTOR_FOR_EACH(scraper, &resources->options.scrapers)
        scraper_free(*scraper);
    vector_free(&resources->options.scrapers);
    store_close(&resources->options.store);
    free(resources->read_token);
    free(resources->write_token);
    buffer_free(&resources->certificate);
    buffer_free(&resources->key);
}

static struct error *check_settings(const struct serve_settings *settings, const struct invocation *invocation) {
    if (invocation->operands.count)
        return error_usage("serve takes no operand; name its folder with --dir");
    if (!settings->dir == !settings->clickhouse.urls.count)
        return error_usage("say where to keep profiles, with either --dir DIR or --clickhouse URL");
    if (settings->dir && settings->clickhouse.cluster)
        return error_usage("--cluster is for --clickhouse");
    if (!settings->dir && settings->max_size)
        return error_usage("--max-size is for --dir; limit ClickHouse with --max-age");
    if (!settings->tls_cert != !settings->tls_key)
        return error_usage("--tls-cert and --tls-key go together");
    if (!settings->max_body || !settings->max_pending)
        return error_usage("--max-body and --max-pending must be more than 0");
    return NULL;
}

static struct error *prepare_access(const struct serve_settings *settings, struct resources *resources) {
    struct server_options *options = &resources->options;
    TRY(token_load(settings->read_token_file, READ_TOKEN_VARIABLE, &resources->read_token));
    TRY(token_load(settings->write_token_file, WRITE_TOKEN_VARIABLE, &resources->write_token));
    if (settings->tls_cert) {
        TRY(read_file(settings->tls_cert, LARGEST_PEM, &resources->certificate));
        TRY(read_file(settings->tls_key, LARGEST_PEM, &resources->key));
        options->tls_certificate = buffer_text(&resources->certificate);
        options->tls_key = buffer_text(&resources->key);
    }
    TRY(listener_resolve(&options->listener, settings->listen));
    bool is_loopback = options->listener.is_loopback;
    options->guard =
        (struct guard){resources->read_token, resources->write_token, is_loopback, settings->allowed_hosts};
    if (!is_loopback && !(resources->read_token && resources->write_token))
        return error_usage("other machines could reach %s, so it needs a token for writing and one for reading; give "
                           "--write-token-file and --read-token-file, or set " WRITE_TOKEN_VARIABLE
                           " and " READ_TOKEN_VARIABLE,
                           settings->listen);
    if (!is_loopback && !settings->tls_cert)
        log_warning("without --tls-cert, tokens and profiles cross the network unencrypted");
    return NULL;
}

static struct error *open_store(struct serve_settings *settings, struct store **store) {
    const char *login = getenv(LOGIN_VARIABLE);
    settings->clickhouse.login = login && *login ? login : NULL;
    if (settings->dir)
        TRY(folder_store_open(settings->dir, settings->max_size ? settings->max_size : default_max_size, store));
    else if (settings->clickhouse.login && !strchr(login, ':'))
        return error_usage(LOGIN_VARIABLE " must be USER:PASSWORD");
    else
        TRY(clickhouse_store_open(&settings->clickhouse, store));
    (*store)->max_age = settings->max_age;
    return NULL;
}

static struct error *prepare(struct serve_settings *settings, struct resources *resources) {
    struct server_options *options = &resources->options;
    options->max_body = MIN(settings->max_body, UINT32_MAX);
    options->max_pending = (size_t)settings->max_pending;
    options->rules = (struct intake_rules){settings->max_unpacked ? settings->max_unpacked : 4 * options->max_body,
                                           settings->dropped_labels};
    VECTOR_FOR_EACH(target, &settings->scrape) {
        struct scraper *scraper = NULL;
        TRY(scraper_new(*target, settings->scrape_interval, &options->rules, &scraper));
        vector_push(&options->scrapers, scraper);
    }
    TRY(prepare_access(settings, resources));
    return open_store(settings, &options->store);
}

static void allow_many_connections(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static struct error *run_serve(void *untyped, struct invocation *invocation) {
    struct serve_settings *settings = untyped;
    TRY(check_settings(settings, invocation));
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    allow_many_connections();
    CLEANUP(resources_free) struct resources resources = {0};
    TRY(prepare(settings, &resources));
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    struct server *server = NULL;
    TRY(server_start(&resources.options, &server));
    log_message("listening on http%s://%s", settings->tls_cert ? "s" : "", resources.options.listener.address);
    sigwait(&endings, &(int){0});
    pthread_sigmask(SIG_UNBLOCK, &endings, NULL); // a second signal does not wait for the store
    server_stop(server);
    return NULL;
}

const struct command command_serve = {
    .name = "serve",
    .summary = "collect a fleet's profiles, and show them as one",
    .usage = "[--listen HOST:PORT] (--dir DIR | --clickhouse URL)",
    .description = "Takes uploads from `wick agent --push`, Pyroscope's clients and OpenTelemetry, and scrapes Go "
                   "services. Its address opens in a browser, is a SOURCE for every command, and works as a Pyroscope "
                   "data source in Grafana.\n\n"
                   "On any address but loopback it needs two tokens, one for writing and one for reading.",
    .examples = "wick serve --dir profiles --max-age 14d\n"
                "wick top http://127.0.0.1:4040 --last 1h --label service=shop\n"
                "# Two ClickHouse shards.\n"
                "wick serve --clickhouse http://ch1:8123 --clickhouse http://ch2:8123 --cluster profiles\n",
    .groups = {{"Storage", store_flags, 0}, {"Access", access_flags, 0}, {"Uploads", intake_flags, 0}},
    .settings_size = sizeof(struct serve_settings),
    .defaults =
        &(const struct serve_settings){
            .listen = "127.0.0.1:4040",
            .clickhouse.database = "wick",
            .scrape_interval = 10 * SECOND,
            .max_body = 16 << 20,
            .max_pending = 1024,
        },
    .run = run_serve,
};
