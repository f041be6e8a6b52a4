// A request as the server sees it: a path, a line of parameters and headers as NAME=VALUE&..., and a body.
// An upload that is accepted is stored and read back, and must come to the same totals.
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

#include "net/routes.h"

static char folder[] = "/tmp/wick-fuzz-store-XXXXXX";

static void require(struct error *error) {
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        abort();
    }
}

static void remove_folder(void) {
    rmdir(folder);
}

static void empty_folder(void) {
    DIR *listing = opendir(folder);
    if (!listing)
        abort();
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
}

static void parse_request(struct str text, struct exchange *exchange) {
    exchange->path = arena_copy(&exchange->arena, str_take_until(&text, '\n')).data;
    for (struct str pairs = str_take_until(&text, '\n'); pairs.length;) {
        struct str value = str_take_until(&pairs, '&');
        struct str name = str_take_until(&value, '=');
        exchange_add_pair(exchange, &exchange->parameters, name, value);
        exchange_add_pair(exchange, &exchange->headers, name, value);
    }
    buffer_add_str(&exchange->body, text);
}

static void store_and_compare(struct store *store, const struct upload *upload) {
    require(store->type->put(store, &upload, 1));
    struct store_query query = STORE_QUERY_ALL;
    query.with_stacks = true;
    query.labels = KEEP_ALL_LABELS;
    AUTO_PROFILE struct profile *profile = NULL;
    require(store_select(store, &query, &profile));
    require(profile_validate(profile));
    struct sums sent = {0};
    struct sums found = {0};
    VECTOR_FOR_EACH(row, &upload->rows)
        sums_add(&sent, row->sums);
    VECTOR_FOR_EACH(sample, &profile->samples)
        sums_add(&found, (struct sums){sample->count, (uint64_t)sample->weight, 0});
    if (sent.count != found.count || sent.weight != found.weight)
        abort();
}

static void store_upload(struct store *store, const struct route *route, const struct exchange *exchange) {
    static const struct intake_rules rules = {.max_unpacked = 1 << 20};
    CLEANUP(intake_free) struct intake intake = {&rules, .now = 20000 * DAY};
    struct error *error = route->decode(&intake, exchange);
    if (!error && intake.uploads.count)
        store_and_compare(store, intake.uploads.items);
    error_free(error);
}

static void ask(struct store *store, const struct route *route, struct exchange *exchange) {
    CLEANUP(exchange_free) struct exchange earlier = {0};
    parse_request(STR("/ingest\nname=shop{zone=a}\nmain;cart 3\nmain;pay 1\n"), &earlier);
    store_upload(store, route_find(earlier.path), &earlier);
    struct error *error = route->answer(store, exchange);
    if (error) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, error);
        route_word_failure(route, exchange);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (strstr(folder, "XXXXXX") && (!mkdtemp(folder) || atexit(remove_folder) != 0))
        abort();
    CLEANUP(exchange_free) struct exchange exchange = {0};
    parse_request((struct str){(const char *)data, size}, &exchange);
    guard_admits(&(struct guard){"reader", "writer", .checks_host = true}, ACCESS_WRITE, &exchange);
    const struct route *route = route_find(exchange.path);
    if (!route || !(route->decode || route->answer))
        return 0;
    struct store *store = NULL;
    require(folder_store_open(folder, UINT32_MAX, &store));
    if (route->decode)
        store_upload(store, route, &exchange);
    else
        ask(store, route, &exchange);
    store_close(&store);
    empty_folder();
    return 0;
}
