/* What an intake believes about one of its queues, and when it must look again. */
#pragma once

#include "core/redis/lease_watch.h"
#include "worker/lease/queue_leases.h"

struct source {
    struct custody *custody;
    enum queue_state state;
    int64_t waiting;
    int64_t claimed; /* of those, by calls in flight */
    size_t looks_in_flight;
    size_t looks_written_off; /* of those */
    bool was_woken;
    bool is_skipped;
    bool is_glanced_at;
    bool has_overdue;     /* due or expired jobs that are not ready yet */
    int64_t awaited_call; /* the number of a call in flight that must tell whether it is dry */
    int64_t next_look_ms; /* monotonic, like the next two */
    int64_t tended_ms;
    int64_t asked_us;

    struct lease_watch watch;
    struct reclaim_terms reclaim; /* for the next look */
    int64_t expired_lease_ms;     /* the length of an expired lease, 0 if unknown; or NEVER */
    int64_t next_reclaim_ms;      /* monotonic; later than now while leases are being passed over */
};

const char *source_key(const struct source *source, enum queue_key key);

/* The ready jobs that may start and that no call in flight is after. */
int64_t source_backlog(const struct source *source);

bool source_is_usable(const struct source *source);

/* Whether it can give `wanted` jobs with no more ado: see GUESS_BACKLOG. */
bool source_can_fill(const struct source *source, size_t wanted, int64_t now_ms);

/* Whether the latest look found nothing ready, due or expired; or, if `wholly`, no job at all. */
bool source_is_dry(const struct source *source, bool wholly);

/* How far ahead a call must report expiries, for leases to be watched for long enough. */
int64_t source_horizon_ms(int64_t sleep_ms);

/* One queue's part in a reserve call. */
struct look {
    int64_t call;     /* its number */
    int64_t sent_us;  /* monotonic */
    int64_t sleep_ms; /* the next look comes within this */
};

/* Notes that a call names this queue, and expects that many jobs of it. */
struct reserve_wish source_begin_look(struct source *source, const struct look *look, size_t quota,
                                      int64_t expected);

/* Takes in the call's report; NULL if it failed. */
void source_end_look(struct source *source, const struct look *look,
                     const struct reserve_report *report, int64_t now_ms);
