/*
 * Finds out what answers at a URL: one server, a cluster or a proxy.
 *
 * HELLO tells in one round trip, and needs no permission. Before Redis 6, CLUSTER SLOTS does. What
 * knows neither is a proxy, and so is what hangs up on them, runs scripts, and then hangs up again.
 */
#pragma once

#include "core/redis/topology/topology.h"

struct discovery;

/* Gets a topology, which is now its own, or NULL and the failure. */
typedef void discovery_callback(void *owner, struct topology *topology,
                                const struct redis_result *failure);

struct discovery *discovery_new(const struct seeds *seeds, discovery_callback *callback,
                                void *owner);

/* Only with the seeds, whose requests would call back into it. */
void discovery_free(struct discovery *discovery);

/* Does nothing while it runs. Calls back later, never inside this call. */
void discovery_start(struct discovery *discovery);
