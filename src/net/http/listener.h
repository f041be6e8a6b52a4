// The server's sockets: the one that listens, and those that are being closed gently.
#pragma once

#include <sys/socket.h>

#include "base/error.h"

struct listener {
    struct sockaddr_storage place;
    socklen_t place_length;
    bool is_loopback;
    char address[64]; // HOST:PORT; once it is open, with the port that was really given
    int descriptor;
};

// Takes HOST:PORT, [IPV6]:PORT or :PORT (every interface); port 0 picks a free one. No socket is made yet, so the
// caller can still refuse the address.
MUST_USE struct error *listener_resolve(struct listener *listener, const char *address);
MUST_USE struct error *listener_open(struct listener *listener);

// Closing a socket with unread bytes resets it, and a client that is still sending a refused body would then
// never see the reason. This takes over `descriptor`, and discards what arrives for a few seconds before closing it.
void socket_linger(int descriptor);
