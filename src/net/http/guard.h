// Decides from a request's headers whether it may go on.
#pragma once

#include "net/http/exchange.h"

enum access {
    ACCESS_OPEN,
    ACCESS_READ,
    ACCESS_WRITE
};

struct guard {
    const char *read_token; // NULL lets anyone read
    const char *write_token;
    bool checks_host;          // on loopback, where a web page could otherwise reach the server by DNS rebinding
    text_vector allowed_hosts; // beside the loopback names
};

// False when it has given the exchange a refusal.
bool guard_admits(const struct guard *guard, enum access access, struct exchange *exchange);
