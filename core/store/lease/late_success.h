/* Settling a job as done after its reservation was taken away: find it, and then remove it. */
#pragma once

#include "core/store/lease/settle.h"

/* How far a search has come. Starts as {0}; release with late_cursor_free. */
struct late_cursor {
    char *stage;
    char *position;
};

void late_cursor_free(struct late_cursor *cursor);

/* One step of a search for waiting and failed jobs that mention the owner. Add the jobs' ids. */
struct redis_request *late_search_request(const struct lease_queue *leases,
                                          const struct late_cursor *cursor);

/* Its spans are the reply's. */
struct late_find {
    struct span place;
    struct span where;
    struct span payload;
};

#define LATE_PLACE_FAILED SPAN("failed")
#define LATE_PLACE_APPLICATION SPAN("application") /* which no search finds */

size_t late_find_count(const redisReply *reply);
struct late_find late_find_at(const redisReply *reply, size_t index);

/* Returns false, and frees the cursor, at the end of the search. */
bool late_cursor_advance(struct late_cursor *cursor, const redisReply *reply);

/* Of the settlement it uses the id and what concerns a flow. The reply is a late_result. */
struct redis_request *late_settle_request(const struct lease_queue *leases,
                                          const struct late_find *find,
                                          const struct settlement *settlement, bool respects_claim);
