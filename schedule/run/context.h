/* What the locks, runs and journal of one queue-schedule process share. */
#pragma once

#include "core/daemon/outage.h"
#include "core/lease/lease_watch.h"
#include "core/process/guards.h"
#include "core/store/schedule/schedule_ops.h"

struct site {
    struct event_base *base;
    struct store *store;
    struct guards *guards;
    struct journal *journal;
    struct outage outage;
    size_t lock_count; /* with those that are being released */

    /* What the replies about locks have shown of their server. */
    struct lease_watch watch;
    int64_t steady_since_ms; /* of the connection that answered the last try; 0 before any */
    uint64_t doubt_digest;   /* of the last lock_state.doubt */
    int64_t doubted_ms;      /* monotonic: when we first saw that one */
};

/* For a short-lived command, which does not wait for Redis to come up. */
int site_connect(struct site *site, struct error *error);

/* Runs the loop until locks are released and the history is written, or Redis has stayed away. */
void site_settle(struct site *site);
