/*
 * When a silent owner counts as dead. Every timing of a lease, on a job or a lock, is derived here
 * from its length. The figures in the comments are for the default of 15 s.
 *
 * An expired lease does not show that its owner has died. The owner is just as silent when:
 *
 *   - Redis was away, or silent behind a balancer. The owner may have begun to wait on a dead
 *     connection just as Redis came back, so it can need lease_reconnect_ms from then on.
 *   - Redis's clock stepped ahead. The owner cannot know, and renews at its usual time, perhaps
 *     on a dead connection: so within lease_max_silence_ms of the step.
 *   - The owner alone is frozen or cut off. Nobody can tell that from death, so it is the owner
 *     that acts: what must run alone is suspended after lease_safe_ms without a renewal.
 *
 * core/lease/lease_watch.h rules out the first two before anyone takes over an expired lease.
 */
#pragma once

#include "base/clock.h"

enum {
    DEFAULT_LEASE_MS = 15000,
    MIN_REDIS_TIMEOUT_MS = 1000,
    MAX_REDIS_TIMEOUT_MS = 5000,
    OUTAGE_RETRY_MS = 250,
    /* To find the primary through Sentinel or Cluster, connect, log in and renew. */
    CONNECT_MS = 2000,
};

/* 5 s. One renewal can time out, and the next still comes within the lease. */
static inline int64_t lease_renewal_ms(int64_t lease_ms)
{
    return lease_ms / 3;
}

/* 5 s. An owner gives up a connection that has been silent for this long. */
static inline int64_t lease_redis_timeout_ms(int64_t lease_ms)
{
    return larger(MIN_REDIS_TIMEOUT_MS, smaller(lease_renewal_ms(lease_ms), MAX_REDIS_TIMEOUT_MS));
}

/* 7.25 s. The longest that an owner needs to renew, once it knows that Redis was away. */
static inline int64_t lease_reconnect_ms(int64_t lease_ms)
{
    return lease_redis_timeout_ms(lease_ms) + OUTAGE_RETRY_MS + CONNECT_MS;
}

/* 12.25 s. The longest that an owner needs to renew, if it has noticed no trouble yet. */
static inline int64_t lease_max_silence_ms(int64_t lease_ms)
{
    return lease_renewal_ms(lease_ms) + lease_reconnect_ms(lease_ms);
}

/*
 * 11.75 s. Counted from when a confirmed renewal was sent, nobody takes the lease over for this
 * long, even if the clock steps. A tenth of the timeout is left for a suspension to take effect.
 */
static inline int64_t lease_safe_ms(int64_t lease_ms)
{
    return smaller(lease_ms, lease_max_silence_ms(lease_ms)) -
           lease_redis_timeout_ms(lease_ms) / 10;
}
