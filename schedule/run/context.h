/* What the locks, runs and history of one queue-schedule process share. */
#pragma once

#include "core/lease/lease_watch.h"
#include "schedule/laravel/children.h"
#include "schedule/run/task_history.h"

struct context {
    struct event_base *base;
    struct store *store;
    struct guards *guards;
    struct children children;
    struct history *history;
    struct outage outage;
    size_t lock_count; /* including those that are being released */

    /* What the replies about locks have shown of their server. */
    struct lease_watch watch;
    int64_t steady_since_ms; /* since when the connection has been up; 0 before any reply */
    uint64_t doubt_digest;   /* a hash of the last lock_state.doubt */
    int64_t doubted_ms;      /* when we first saw that doubt, on the monotonic clock */
};

/*
 * Runs the loop until locks are released and the history is written, or Redis has stayed away, and
 * until what Laravel events have left running has ended.
 */
void context_flush(struct context *context);
