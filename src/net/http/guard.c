#include "net/http/guard.h"

#include <strings.h>

#include "codec/url.h"
#include "net/token.h"

static bool is_allowed_host(const struct guard *guard, struct str address) {
    AUTO_FREE char *host = str_copy(address_split(address, NULL));
    VECTOR_FOR_EACH(allowed, &guard->allowed_hosts)
        if (strcasecmp(*allowed, host) == 0)
            return true;
    return false;
}

static struct error *check_host(const struct guard *guard, const struct exchange *exchange) {
    struct str address = str_from(exchange_header(exchange, "Host"));
    if (!guard->checks_host || host_is_loopback(address_split(address, NULL)) || is_allowed_host(guard, address))
        return NULL;
    return error_new("the Host header is not a loopback name; behind a proxy, start the server with --allow-host");
}

// Any page may make a browser POST to another site, but the browser then says where the page came from.
static struct error *check_origin(const struct guard *guard, const struct exchange *exchange) {
    const char *origin = exchange_header(exchange, "Origin");
    struct str address = url_split(str_from(origin)).address;
    if (!*origin || str_is(address, exchange_header(exchange, "Host")) || is_allowed_host(guard, address))
        return NULL;
    return error_new("uploads from another site's page are refused");
}

bool guard_admits(const struct guard *guard, enum access access, struct exchange *exchange) {
    struct error *refusal = check_host(guard, exchange);
    if (!refusal && access == ACCESS_WRITE)
        refusal = check_origin(guard, exchange);
    if (refusal) {
        exchange_fail(exchange, HTTP_FORBIDDEN, refusal);
        return false;
    }
    const char *token = access == ACCESS_WRITE ? guard->write_token : guard->read_token;
    if (access == ACCESS_OPEN || !token || token_is_presented(exchange_header(exchange, "Authorization"), token))
        return true;
    exchange_fail(exchange, HTTP_UNAUTHORIZED,
                  error_new("this needs the server's %s token, as a bearer token or a password",
                            access == ACCESS_WRITE ? "write" : "read"));
    return false;
}
