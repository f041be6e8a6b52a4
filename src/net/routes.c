#include "net/routes.h"

#include <strings.h>

#include "codec/json_writer.h"
#include "codec/protobuf.h"
#include "format/otlp.h"
#include "net/pyroscope_schema.h"
#include "render/html.h"

#define TEXT_TYPE "text/plain; charset=utf-8"

enum {
    STATUS_CODE = 1,
    STATUS_MESSAGE = 2
}; // of google.rpc.Status

static struct error *answer_home(struct store *store, struct exchange *exchange) {
    (void)store;
    html_write_server_page(exchange_reply(exchange, "text/html; charset=utf-8"));
    return NULL;
}

// Anyone may ask, so the reply does not say where the store is or what is wrong with it.
static struct error *answer_health(struct store *store, struct exchange *exchange) {
    struct error *error = store->type->check(store);
    if (!error) {
        buffer_add(exchange_reply(exchange, TEXT_TYPE), "ok\n");
        return NULL;
    }
    error_free(error);
    return error_new("the store is not available");
}

static const struct route routes[] = {
    {"GET", "/", ACCESS_READ, .answer = answer_home},
    {"GET", "/healthz", ACCESS_OPEN, .answer = answer_health},
    {"GET", "/metrics", ACCESS_READ},
    {"GET", "/api/v1/kinds", ACCESS_READ, .answer = answer_kinds},
    {"GET", "/api/v1/labels", ACCESS_READ, .answer = answer_labels},
    {"GET", "/api/v1/series", ACCESS_READ, .answer = answer_series},
    {"GET", "/api/v1/profile", ACCESS_READ, .answer = answer_profile},
    {"GET", "/api/v1/view", ACCESS_READ, .answer = answer_view},
    {"POST", PYROSCOPE_QUERIER_PATH, ACCESS_READ, PROTOCOL_CONNECT, .answer = answer_querier},
    {"POST", WICK_UPLOAD_PATH, ACCESS_WRITE, .decode = decode_chunks},
    {"POST", "/ingest", ACCESS_WRITE, .decode = decode_pyroscope_ingest},
    {"POST", PYROSCOPE_PUSH_PATH, ACCESS_WRITE, PROTOCOL_CONNECT, .decode = decode_pyroscope_push},
    {"POST", OTLP_PROFILES_PATH, ACCESS_WRITE, PROTOCOL_OTLP, .decode = decode_otlp},
};

static const char *const content_types[] = {
    [PROTOCOL_PLAIN] = TEXT_TYPE,
    [PROTOCOL_CONNECT] = CONNECT_CONTENT_TYPE,
    [PROTOCOL_OTLP] = OTLP_CONTENT_TYPE,
};

// gRPC's codes, which Connect spells out and OTLP numbers.
static const struct failure_code {
    enum http_status status;
    const char *name;
    uint64_t number;
} failure_codes[] = {
    {HTTP_UNAUTHORIZED, "unauthenticated", 16},    {HTTP_FORBIDDEN, "permission_denied", 7},
    {HTTP_NOT_FOUND, "unimplemented", 12},         {HTTP_TOO_LARGE, "resource_exhausted", 8},
    {HTTP_UNPROCESSABLE, "resource_exhausted", 8}, {HTTP_TOO_MANY_REQUESTS, "resource_exhausted", 8},
    {HTTP_UNAVAILABLE, "unavailable", 14},         {0, "invalid_argument", 3},
};

const struct route *route_find(const char *path) {
    for (const struct route *route = routes; route < routes + ARRAY_SIZE(routes); route++) {
        bool is_prefix = route->path[1] && str_ends_with(str_from(route->path), "/");
        if (is_prefix ? str_starts_with(str_from(path), route->path) : strcmp(path, route->path) == 0)
            return route;
    }
    return NULL;
}

static bool is_known_encoding(const char *encoding) {
    return !*encoding || strcasecmp(encoding, "gzip") == 0 || strcasecmp(encoding, "zstd") == 0 ||
           strcasecmp(encoding, "identity") == 0;
}

void route_check(const struct route *route, struct exchange *exchange) {
    const char *method = strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method;
    struct str type = str_from(exchange_header(exchange, "Content-Type"));
    if (strcmp(method, route->method) != 0)
        exchange_fail(exchange, HTTP_METHOD_NOT_ALLOWED, error_new("this path takes %s", route->method));
    else if (route->protocol != PROTOCOL_PLAIN && (str_contains(type, "json") || str_contains(type, "grpc")))
        exchange_fail(exchange, HTTP_UNSUPPORTED_TYPE,
                      error_new("send binary protobuf, as %s", content_types[route->protocol]));
    else if (!is_known_encoding(exchange_header(exchange, "Content-Encoding")))
        exchange_fail(exchange, HTTP_UNSUPPORTED_TYPE, error_new("the Content-Encoding must be gzip or zstd"));
}

void route_acknowledge(const struct route *route, struct exchange *exchange) {
    exchange_reply(exchange, content_types[route->protocol]);
}

void route_word_failure(const struct route *route, struct exchange *exchange) {
    if (route->protocol == PROTOCOL_PLAIN)
        return;
    const struct failure_code *code = failure_codes;
    while (code->status && code->status != exchange->status)
        code++;
    AUTO_BUFFER struct buffer text = exchange->reply;
    struct str message = str_trim(buffer_str(&text));
    exchange->reply = (struct buffer){0};
    if (route->protocol == PROTOCOL_OTLP) {
        exchange->content_type = OTLP_CONTENT_TYPE;
        proto_add_varint(&exchange->reply, STATUS_CODE, code->number);
        proto_add_string(&exchange->reply, STATUS_MESSAGE, message);
        return;
    }
    exchange->content_type = "application/json";
    struct json_writer json = {&exchange->reply};
    json_begin_object(&json);
    json_text(json_key(&json, "code"), code->name);
    json_string(json_key(&json, "message"), message);
    json_end_object(&json);
}
