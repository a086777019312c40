/* Opens a socket to a host or path without blocking, trying each of a name's addresses. */
#pragma once

#include "core/loop/loop.h"
#include "core/redis/connection/endpoint.h"

struct dial;

/* Gives a connected `fd`, or -1 and the problem. Never called inside dial_start. */
typedef void dial_callback(void *owner, int fd, const char *problem);

/* Release with dial_free, which also cancels. */
struct dial *dial_start(struct event_base *base, const struct endpoint *endpoint,
                        dial_callback *callback, void *owner);
void dial_free(struct dial *dial);
