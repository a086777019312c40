/*
 * Whether an expired lease may be taken over, going by what we have seen of its server ourselves.
 * core/lease/lease_timing.h has the argument. All times but the server's are monotonic.
 */
#pragma once

#include "core/lease/lease_timing.h"

enum {
    /* Whoever may soon want to take over a lease must ask its server something this often. */
    LEASE_WATCH_INTERVAL_MS = 1000
};

/* A zeroed one has seen nothing. */
struct lease_watch {
    int64_t contact_since_ms; /* replies have come without a gap */
    int64_t clock_since_ms;   /* the server's clock has not stepped ahead; 0 until it is read */
    int64_t stall_over_ms;    /* when owners will have got over the server's last short stall */
    int64_t replied_ms;
    int64_t round_trip_ms;
    int64_t max_offset_ms; /* the most that the server's clock was ahead of ours, when last read */
};

/*
 * Notes the reply to a request that left at `sent_ms`. `server_ms` is the time in it, or 0.
 * Returns whether the server's clock has stepped ahead.
 */
bool lease_watch_note(struct lease_watch *watch, int64_t sent_ms, int64_t now_ms,
                      int64_t server_ms);

/* The latest that the server's time can be now, if its clock has not stepped; 0 if unknown. */
int64_t lease_watch_expected_ms(const struct lease_watch *watch, int64_t now_ms);

/* Notes that a request has failed. */
void lease_watch_note_failure(struct lease_watch *watch);

/*
 * From when a lease of this length, if the last reply showed it expired, counts as abandoned; NEVER
 * if only more replies can tell. A length of 0 is a reservation that nobody renews.
 * `connected_ms` is from redis_steady_since_ms.
 */
int64_t lease_watch_takeover_ms(const struct lease_watch *watch, int64_t connected_ms,
                                int64_t lease_ms);

/* The longest lease that counts as abandoned if the last reply showed it expired; -1 if none. */
int64_t lease_watch_max_abandoned_ms(const struct lease_watch *watch, int64_t connected_ms);
