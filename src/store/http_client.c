#include "store/http_client.h"

#define CURL_DISABLE_TYPECHECK // its macros would hide the functions' types
#include <curl/curl.h>
#include <pthread.h>

#include "base/memory.h"
#include "base/shared_library.h"
#include "base/units.h"
#include "codec/url.h"

#undef curl_easy_setopt
#undef curl_easy_getinfo

// clang-format off
#define CURL_FUNCTIONS(X) \
    X(curl_global_init) X(curl_easy_init) X(curl_easy_reset) X(curl_easy_setopt) X(curl_easy_perform) \
    X(curl_easy_getinfo) X(curl_easy_strerror) X(curl_easy_cleanup) X(curl_slist_append) X(curl_slist_free_all)
// clang-format on

enum {
    CONNECT_TIMEOUT_MS = 10000,
    QUOTED_REPLY_BYTES = 400
};

static struct { CURL_FUNCTIONS(LIBRARY_POINTER) } curl;
static struct error *load_error;

static void load_curl(void) {
    static const char *const names[] = {CURL_FUNCTIONS(LIBRARY_NAME)};
    load_error = shared_library_load("libcurl.so.4", names, ARRAY_SIZE(names), &curl);
    if (!load_error && curl.curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        load_error = error_new("cannot initialise libcurl");
}

struct error *http_client_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_curl);
    return load_error ? error_new("%s; install libcurl4", load_error->message) : NULL;
}

struct transfer {
    const struct http_call *call;
    struct buffer *reply;
    bool too_large;
    char problem[CURL_ERROR_SIZE];
};

static size_t receive(const char *bytes, size_t size, size_t count, void *context) {
    struct transfer *transfer = context;
    transfer->too_large = transfer->reply->length + size * count > transfer->call->reply_limit;
    if (transfer->too_large)
        return 0;
    buffer_add_bytes(transfer->reply, bytes, size * count);
    return size * count;
}

static int is_cancelled(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent) {
    (void)to_get, (void)got, (void)to_send, (void)sent;
    const struct transfer *transfer = context;
    return transfer->call->cancel && atomic_load(transfer->call->cancel);
}

static void set_connection(CURL *handle, const struct http_call *call) {
    curl.curl_easy_setopt(handle, CURLOPT_URL, call->url);
    curl.curl_easy_setopt(handle, CURLOPT_USERAGENT, "wick/" WICK_VERSION);
    curl.curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl.curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(call->timeout / MILLISECOND));
    if (host_is_loopback(url_split(str_from(call->url)).host))
        curl.curl_easy_setopt(handle, CURLOPT_NOPROXY, "*");
    const char *certificates = getenv("SSL_CERT_FILE");
    if (certificates && *certificates)
        curl.curl_easy_setopt(handle, CURLOPT_CAINFO, certificates);
    if (call->token && strchr(call->token, ':')) {
        curl.curl_easy_setopt(handle, CURLOPT_USERPWD, call->token);
    } else if (call->token) {
        curl.curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl.curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, call->token);
    }
}

// Returns the headers, which must outlive the transfer.
static struct curl_slist *set_message(CURL *handle, const struct http_call *call) {
    struct curl_slist *headers = NULL;
    if (call->content_type) {
        AUTO_FREE char *type = xasprintf("Content-Type: %s", call->content_type);
        headers = curl.curl_slist_append(headers, type);
        curl.curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.length);
        curl.curl_easy_setopt(handle, CURLOPT_POSTFIELDS, call->body.data ? call->body.data : "");
        headers = curl.curl_slist_append(headers, "Expect:"); // a server that ignores it would cost a second
    }
    if (call->extra_header)
        headers = curl.curl_slist_append(headers, call->extra_header);
    curl.curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    return headers;
}

static void set_callbacks(CURL *handle, struct transfer *transfer) {
    curl.curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl.curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl.curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl.curl_easy_setopt(handle, CURLOPT_XFERINFODATA, transfer);
    curl.curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl.curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->problem);
}

struct error *http_send(struct http_client *client, const struct http_call *call, int *status, struct buffer *reply) {
    TRY(url_check(call->url));
    TRY(http_client_load());
    if (!client->handle)
        client->handle = curl.curl_easy_init();
    if (!client->handle)
        out_of_memory();
    reply->length = 0;
    struct transfer transfer = {.call = call, .reply = reply};
    set_connection(client->handle, call);
    set_callbacks(client->handle, &transfer);
    struct curl_slist *headers = set_message(client->handle, call);
    CURLcode outcome = curl.curl_easy_perform(client->handle);
    long code = 0;
    curl.curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &code);
    *status = (int)code;
    curl.curl_easy_reset(client->handle);
    curl.curl_slist_free_all(headers);
    if (transfer.too_large)
        return error_limit("the answer is larger than %s", format_size((double)call->reply_limit).text);
    if (outcome != CURLE_OK)
        return error_new("%s", transfer.problem[0] ? transfer.problem : curl.curl_easy_strerror(outcome));
    return NULL;
}

struct error *http_status_error(int status, struct str reply) {
    reply = str_trim(str_head(reply, QUOTED_REPLY_BYTES));
    struct str line = str_trim(str_take_until(&reply, '\n'));
    return error_new("HTTP %d%s%.*s", status, line.length ? ": " : "", STR_ARG(line));
}

void http_client_close(struct http_client *client) {
    if (client->handle)
        curl.curl_easy_cleanup(client->handle);
    client->handle = NULL;
}
