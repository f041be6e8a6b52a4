// The server's sockets: the one that listens, and those that are being closed gently.
#pragma once

#include "base/error.h"

struct listener {
    int descriptor;
    bool is_loopback;
    char address[64]; // HOST:PORT, with the port that was really given
};

// Binds to HOST:PORT, [IPV6]:PORT or :PORT (every interface); port 0 picks a free one.
// No client can connect until listener_listen(), so the caller can first refuse the address.
MUST_USE struct error *listener_bind(struct listener *listener, const char *address);
MUST_USE struct error *listener_listen(const struct listener *listener);

// Closing a socket with unread bytes resets it, and a client that is still sending a refused body would then
// never see the reason. This takes over `descriptor`, and discards what arrives for a few seconds before closing it.
void socket_linger(int descriptor);
