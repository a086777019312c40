/* Keeps a pool's record in the fleet fresh, and brings it the fleet's orders. */
#pragma once

#include "core/store/fleet/fleet.h"

struct heartbeat_listener {
    /* The spans must stay good until the next turn of the loop. */
    void (*describe)(void *owner, struct worker_status *worker_status);

    /* After the first beat, whether or not Redis took it, and whenever the mode changes. */
    void (*on_maintenance)(void *owner, bool is_down);

    /*
     * After a beat. From this monotonic time on, whoever gives an order may count the pool as
     * unreachable and stop waiting for it, so it must start no job.
     */
    void (*on_start_deadline)(void *owner, int64_t end_ms);

    void (*on_restart)(void *owner);
    void (*on_recheck)(void *owner);
};

struct heartbeat;

/* The store must have connected. */
struct heartbeat *heartbeat_new(struct event_base *base, struct store *store,
                                const struct heartbeat_listener *listener, void *owner);

/* Only just before the store is freed. */
void heartbeat_free(struct heartbeat *heartbeat);

/* Why the last beat did not reach Redis, or NULL. */
const char *heartbeat_problem(const struct heartbeat *heartbeat);

/* Stops beating and removes the record. Calls back once, and soon even if Redis is away. */
void heartbeat_leave(struct heartbeat *heartbeat, void (*on_left)(void *owner));
