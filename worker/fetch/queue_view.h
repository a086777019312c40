/* What the fetcher last learned of one of its queues, and when it must poll it again. */
#pragma once

#include "core/lease/lease_watch.h"
#include "worker/fetch/declarer.h"
#include "worker/lease/queue_leases.h"

enum view_state {
    VIEW_STALE,    /* only a poll can tell what the queue holds */
    VIEW_HAS_WORK, /* jobs are ready, due or expired */
    VIEW_NOTHING_DUE,
    VIEW_EMPTY,
};

struct queue_view {
    struct queue_leases *leases;
    struct declarer *declarer; /* or NULL */
    enum queue_state state;
    int64_t waiting; /* ready jobs */
    int64_t claimed; /* of those, by calls in flight */
    size_t polls_in_flight;
    size_t polls_abandoned; /* of those */
    bool was_woken;         /* by a push, since the last poll */
    bool is_skipped;        /* the runner wants no jobs from it */
    bool is_in_shard_poll;  /* poll_other_shards awaits its report */
    bool has_overdue;       /* due or expired jobs that are not ready yet */
    int64_t awaited_call;   /* the number of a call in flight that must tell its state */
    int64_t next_poll_ms;   /* monotonic, like the next two */
    int64_t promoted_ms;
    int64_t asked_us;

    struct lease_watch watch;
    struct reclaim_terms reclaim; /* for the next poll */
    int64_t expired_lease_ms;     /* the length of an expired lease, 0 if unknown; or NEVER */
    int64_t next_reclaim_ms;      /* monotonic; later than now while leases are being passed over */
};

const char *view_key(const struct queue_view *view, enum queue_key key);

/* The ready jobs that may start and that no call in flight is after. */
int64_t view_backlog(const struct queue_view *view);

enum view_state view_state(const struct queue_view *view);
bool view_is_usable(const struct queue_view *view);

/* Whether it can give `wanted` jobs with no other work for Redis: see GUESS_BACKLOG. */
bool view_can_fill(const struct queue_view *view, size_t wanted, int64_t now_ms);

/* How far ahead a call must report expiries, for leases to be watched for long enough. */
int64_t view_horizon_ms(int64_t sleep_ms);

/* One queue's part in a reserve call. */
struct queue_poll {
    int64_t call;     /* its number */
    int64_t sent_us;  /* monotonic */
    int64_t sleep_ms; /* the next poll comes within this */
};

/* Notes that a call names this queue, and expects that many jobs of it. */
struct reserve_options view_begin_poll(struct queue_view *view, const struct queue_poll *poll,
                                       size_t quota, int64_t expected);

/* Takes in the call's report; NULL if it failed. */
void view_end_poll(struct queue_view *view, const struct queue_poll *poll,
                   const struct reserve_report *report, int64_t now_ms);
