#include "net/http/http_server.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <stdatomic.h>

#include "base/shared_library.h"
#include "base/units.h"

// clang-format off
#define MHD_FUNCTIONS(X) \
    X(MHD_start_daemon) X(MHD_stop_daemon) X(MHD_get_connection_values) X(MHD_get_connection_info) \
    X(MHD_suspend_connection) X(MHD_resume_connection) X(MHD_create_response_from_buffer) \
    X(MHD_add_response_header) X(MHD_queue_response) X(MHD_destroy_response)
// clang-format on

enum {
    MOST_CONNECTIONS = 8192,
    IDLE_SECONDS = 30,
    LARGEST_BODIES_HELD = 8, // the sum of all bodies in memory, in units of the largest one allowed
    LEAST_BYTES_HELD = 32 << 20,
};
static const int64_t time_to_send_last_replies = 2 * SECOND;

static struct { MHD_FUNCTIONS(LIBRARY_POINTER) } mhd;

struct http_server {
    struct http_server_options options;
    struct MHD_Daemon *daemon;
    size_t bytes_held;
    atomic_size_t pending; // given to `handle` and not yet finished
    atomic_size_t open;    // not yet completely sent
    atomic_bool stopping;
};

struct request {
    struct exchange exchange; // first, so that http_server_finish() can find the rest
    struct http_server *server;
    struct MHD_Connection *connection;
    size_t bytes_held;
    int unread_socket; // a duplicate, when the body was refused unread
};

static enum MHD_Result copy_pair(void *context, enum MHD_ValueKind kind, const char *name, const char *value) {
    struct exchange *exchange = context;
    exchange_add_pair(exchange, kind == MHD_HEADER_KIND ? &exchange->headers : &exchange->parameters, str_from(name),
                      str_from(value));
    return MHD_YES;
}

static enum MHD_Result send_reply(struct request *request) {
    struct exchange *exchange = &request->exchange;
    request->server->options.replying(request->server->options.context, exchange);
    struct MHD_Response *response =
        mhd.MHD_create_response_from_buffer(exchange->reply.length, exchange->reply.data, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    mhd.MHD_add_response_header(response, "Content-Type", exchange->content_type);
    mhd.MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    mhd.MHD_add_response_header(response, "Cache-Control", "no-store");
    if (exchange->status == HTTP_UNAUTHORIZED)
        mhd.MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"wick\"");
    if (exchange->status == HTTP_TOO_MANY_REQUESTS || exchange->status == HTTP_UNAVAILABLE)
        mhd.MHD_add_response_header(response, "Retry-After", "2");
    enum MHD_Result result = mhd.MHD_queue_response(request->connection, exchange->status, response);
    mhd.MHD_destroy_response(response);
    return result;
}

// Refuses the request unless there is room for `more` bytes of its body.
static void check_room(struct request *request, uint64_t more) {
    const struct http_server *server = request->server;
    size_t max_body = server->options.max_body;
    if (more > max_body - request->bytes_held)
        exchange_fail(&request->exchange, HTTP_TOO_LARGE,
                      error_new("the body is larger than %s (--max-body)", format_size((double)max_body).text));
    else if (server->bytes_held + more > MAX(max_body * LARGEST_BODIES_HELD, LEAST_BYTES_HELD))
        exchange_fail(&request->exchange, HTTP_TOO_MANY_REQUESTS, error_new("the server is busy; try again soon"));
}

static enum MHD_Result receive_headers(struct request *request) {
    struct exchange *exchange = &request->exchange;
    mhd.MHD_get_connection_values(request->connection, MHD_HEADER_KIND, copy_pair, exchange);
    mhd.MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, copy_pair, exchange);
    request->server->options.admit(request->server->options.context, exchange);
    uint64_t declared = 0;
    if (str_to_u64(str_from(exchange_header(exchange, "Content-Length")), &declared) && !exchange->status)
        check_room(request, declared);
    if (!exchange->status || !(declared || *exchange_header(exchange, "Transfer-Encoding")))
        return MHD_YES;
    int socket = mhd.MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    request->unread_socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    return send_reply(request);
}

static void drop_body(struct request *request) {
    request->server->bytes_held -= request->bytes_held;
    request->bytes_held = 0;
    buffer_free(&request->exchange.body);
}

// The library cannot reply in the middle of a body, so the rest of one that is refused here is read and dropped.
static void receive_body(struct request *request, const char *bytes, size_t length) {
    if (!request->exchange.status)
        check_room(request, length);
    if (request->exchange.status) {
        drop_body(request);
        return;
    }
    buffer_add_bytes(&request->exchange.body, bytes, length);
    request->bytes_held += length;
    request->server->bytes_held += length;
}

static enum MHD_Result hand_over(struct request *request) {
    struct http_server *server = request->server;
    // Counted before `stopping` is read: http_server_stop() does the two in the other order.
    server->pending++;
    if (server->stopping) {
        server->pending--;
        exchange_fail(&request->exchange, HTTP_UNAVAILABLE, error_new("the server is stopping; try again soon"));
        return send_reply(request);
    }
    mhd.MHD_suspend_connection(request->connection);
    server->options.handle(server->options.context, &request->exchange);
    return MHD_YES;
}

// Called for the headers, for each piece of the body, at its end, and again after http_server_finish().
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes, size_t *length,
                                  void **slot) {
    (void)version;
    struct request *request = *slot;
    if (!request) {
        *slot = request = xmalloc(sizeof(*request));
        *request = (struct request){.server = context, .connection = connection, .unread_socket = -1};
        request->server->open++;
        request->exchange.method = arena_copy(&request->exchange.arena, str_from(method)).data;
        request->exchange.path = arena_copy(&request->exchange.arena, str_from(path)).data;
        return receive_headers(request);
    }
    if (*length) {
        receive_body(request, bytes, *length);
        *length = 0;
        return MHD_YES;
    }
    return request->exchange.status ? send_reply(request) : hand_over(request);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_RequestTerminationCode reason) {
    (void)context, (void)connection, (void)reason;
    struct request *request = TAKE(*slot);
    if (!request)
        return;
    if (request->unread_socket >= 0)
        socket_linger(request->unread_socket);
    drop_body(request);
    exchange_free(&request->exchange);
    request->server->open--;
    free(request);
}

void http_server_finish(struct exchange *exchange) {
    struct request *request = (struct request *)exchange;
    struct http_server *server = request->server;
    mhd.MHD_resume_connection(request->connection);
    server->pending--;
}

static struct MHD_Daemon *start_daemon(struct http_server *server, int socket) {
    const struct http_server_options *options = &server->options;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->tls_certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->tls_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME;
    if (options->tls_certificate)
        flags |= MHD_USE_TLS;
    else
        tls[0].option = MHD_OPTION_END;
    return mhd.MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, socket,
                                MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_CONNECTION_LIMIT,
                                (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                                MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
}

struct error *http_server_start(const struct http_server_options *options, struct listener *listener,
                                struct http_server **server) {
    static const char *const names[] = {MHD_FUNCTIONS(LIBRARY_NAME)};
    TRY(error_advise(shared_library_load("libmicrohttpd.so.12", names, ARRAY_SIZE(names), &mhd),
                     "install libmicrohttpd12"));
    TRY(listener_open(listener));
    *server = xcalloc(1, sizeof(**server));
    (*server)->options = *options;
    (*server)->daemon = start_daemon(*server, listener->descriptor);
    if ((*server)->daemon)
        return NULL;
    free(TAKE(*server));
    if (options->tls_certificate)
        return error_new("cannot start TLS; the certificate and its key must be PEM, unencrypted, and a pair");
    return error_new("cannot start the HTTP server");
}

void http_server_stop(struct http_server *server) {
    const struct timespec moment = {.tv_nsec = 5 * MILLISECOND};
    server->stopping = true;
    while (server->pending)
        nanosleep(&moment, NULL);
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + time_to_send_last_replies;
    while (server->open && clock_ns(CLOCK_MONOTONIC) < deadline)
        nanosleep(&moment, NULL);
    mhd.MHD_stop_daemon(server->daemon);
    free(server);
}
