/* Where one server listens. */
#pragma once

#include "base/span.h"

struct endpoint {
    char host[256]; /* a name, an IP address, or the path of a Unix socket */
    int port;       /* 0 for a Unix socket */
};

struct endpoint_text {
    char text[sizeof(struct endpoint) + 16];
};

/* False if the two cannot be a host and a TCP port. */
bool endpoint_make(struct span host, int64_t port, struct endpoint *endpoint);

/* Reads HOST:PORT as a cluster writes it: an IPv6 address is bare, and no host means `usual`. */
bool endpoint_read(struct span text, const char *usual, struct endpoint *endpoint);

bool endpoint_equals(const struct endpoint *a, const struct endpoint *b);

/* As it stands in a URL. */
struct endpoint_text endpoint_text(const struct endpoint *endpoint);
