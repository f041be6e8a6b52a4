#include "net/http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/units.h"
#include "codec/url.h"

enum {
    MOST_LINGERING = 32,
    LINGER_MS = 10000
};

static void describe(struct listener *listener) {
    char host[INET6_ADDRSTRLEN] = "";
    char port[sizeof("65535")] = "";
    getnameinfo((struct sockaddr *)&listener->place, listener->place_length, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->address, sizeof(listener->address), listener->place.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s",
             host, port);
    listener->is_loopback = host_is_loopback(str_from(host));
}

struct error *listener_resolve(struct listener *listener, const char *address) {
    *listener = (struct listener){.descriptor = -1};
    struct str port_text;
    AUTO_FREE char *host = str_copy(address_split(str_from(address), &port_text));
    uint64_t port = 0;
    if (!str_to_u64(port_text, &port) || port > UINT16_MAX)
        return error_usage("--listen takes HOST:PORT, such as 127.0.0.1:4040, not '%s'", address);
    struct addrinfo wanted = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *places = NULL;
    int outcome = getaddrinfo(*host ? host : NULL, port_text.data, &wanted, &places);
    if (outcome != 0)
        return error_new("cannot listen on %s: %s", address, gai_strerror(outcome));
    listener->place_length = places->ai_addrlen;
    memcpy(&listener->place, places->ai_addr, places->ai_addrlen);
    freeaddrinfo(places);
    describe(listener);
    return NULL;
}

struct error *listener_open(struct listener *listener) {
    struct sockaddr *place = (struct sockaddr *)&listener->place;
    AUTO_CLOSE int descriptor = socket(place->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int yes = 1;
    if (descriptor < 0 || setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) != 0 ||
        bind(descriptor, place, listener->place_length) != 0 || listen(descriptor, SOMAXCONN) != 0 ||
        getsockname(descriptor, place, &listener->place_length) != 0)
        return error_advise(error_errno(errno, "cannot listen on %s", listener->address),
                            "choose another with --listen");
    listener->descriptor = TAKE_FD(descriptor);
    describe(listener);
    return NULL;
}

static atomic_int lingering;

static void *discard_until_closed(void *argument) {
    AUTO_FREE struct pollfd *watched = argument;
    char discarded[1 << 16];
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + LINGER_MS * MILLISECOND;
    while (clock_ns(CLOCK_MONOTONIC) < deadline && poll(watched, 1, LINGER_MS) > 0)
        if (read(watched->fd, discarded, sizeof(discarded)) <= 0)
            break;
    close(watched->fd);
    lingering--;
    return NULL;
}

void socket_linger(int descriptor) {
    struct pollfd *watched = xmalloc(sizeof(*watched));
    *watched = (struct pollfd){.fd = descriptor, .events = POLLIN};
    pthread_t thread;
    if (++lingering <= MOST_LINGERING && pthread_create(&thread, NULL, discard_until_closed, watched) == 0) {
        pthread_detach(thread);
        return;
    }
    lingering--;
    close(descriptor);
    free(watched);
}
