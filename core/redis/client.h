/* The inside of a client, for the files that implement redis.h. */
#pragma once

#include "core/redis/sequencer.h"
#include "core/redis/topology/discovery.h"

struct redis {
    struct redis_address address;
    struct tls *tls;
    struct link_settings data_settings;
    struct link_settings sentinel_settings;
    struct seeds seeds;

    struct discovery *discovery;
    struct request_list early; /* waiting for it */
    struct topology *topology; /* NULL until it has succeeded */
    struct sequencer sequencer;
    LIST_HEAD(, redis_waiter) waiters;
    int64_t scan_steps;
};

/* The link that a request for the key would take now; NULL if that is not known. */
static inline struct redis_link *redis_link_of(const struct redis *redis, const char *key)
{
    return redis->topology ? redis->topology->type->link_of(redis->topology, span_of(key)) : NULL;
}

/* Has each waiter leave a server that no longer has its keys. A timer callback for the client. */
void redis_move_waiters(void *owner);
