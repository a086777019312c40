/* Waits for an item in any of some lists, on a connection of its own. Only an optimisation. */
#pragma once

#include "base/span.h"

struct redis;
struct redis_waiter;

/* `key` is the list that an item was taken from; absent if the wait ended without one. */
typedef void redis_wake_callback(void *owner, struct span key);

/* Release with redis_waiter_free, before the client. */
struct redis_waiter *redis_waiter_new(struct redis *redis, redis_wake_callback *callback,
                                      void *owner);
void redis_waiter_free(struct redis_waiter *waiter);

/* Does nothing if it is waiting already, or cannot wait now. The keys must go together. */
void redis_waiter_arm(struct redis_waiter *waiter, const char *const *keys, size_t count);
