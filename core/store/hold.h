/* What a worker does to queues: reserve jobs, and keep their leases. */
#pragma once

#include "core/store/store.h"

enum {
    SERIALS_PER_CALL = 1000, /* a reserve call's jobs count up from its number times this */
    MOST_JOBS_PER_CALL = 500,
    MOST_QUEUES_PER_CALL = 128,
};

/* One holder's hold on one queue. Release with hold_free. */
struct hold {
    struct store_queue *queue;
    const char *holder; /* HOST:PID/NONCE; not owned */
    char *witness_key;
    char *history_key_stem;
    int64_t confirmed_serial; /* the highest that Redis has said it has */
};

void hold_init(struct hold *hold, struct store *store, const char *queue, const char *holder);
void hold_free(struct hold *hold);

/*
 * Each operation below answers through a redis_callback. After any failure, the holder no longer
 * knows what it holds: it must renew with a fence and search for strays before it goes on.
 */

struct reserve_wish {
    const struct hold *hold;
    size_t quota;
    bool should_tend; /* make due and expired jobs ready, even if enough others are */
    bool was_woken;   /* by a token of this queue */
};

/* What the last look suggests. A right guess saves Redis most of the call's work. */
enum reserve_guess {
    GUESS_NONE,
    GUESS_NOTHING, /* every queue is empty */
    GUESS_BACKLOG, /* so are all but the last, which has given us jobs and needs no tending */
};

struct reserve_call {
    int64_t number;
    size_t wanted;
    int64_t lease_ms;
    int64_t horizon_ms;        /* how far ahead to report due times */
    int64_t reclaim_before_ms; /* by the server's clock; 0 to reclaim nothing */
    enum reserve_guess guess;
    const struct reserve_wish *wishes;
    size_t wish_count;
};

void hold_reserve(const struct reserve_call *call, redis_callback *callback, void *owner);

enum queue_state {
    QUEUE_OPEN,
    QUEUE_PAUSED,
    QUEUE_EMPTY,   /* of delayed and reserved jobs too */
    QUEUE_LIMITED, /* it has ready jobs, but its rate or concurrency allows no more for now */
};

enum {
    NOT_COUNTED = -1,
    BEYOND_HORIZON = -1,
    NOT_TENDED = -2,
};

struct reserve_report {
    const char *problem; /* if not NULL, nothing else is known */
    enum queue_state state;
    int64_t server_ms;
    int64_t waiting;        /* or NOT_COUNTED */
    int64_t due_in_ms;      /* or BEYOND_HORIZON, or NOT_TENDED */
    int64_t expiry_in_ms;   /* likewise */
    const redisReply *jobs; /* a list of reserved payloads */
    int64_t open_in_ms;     /* if it is limited by its rate; else 0 or less */
};

/* What a reply to hold_reserve says about the wish at `index`, of `count`. */
struct reserve_report hold_read_report(const redisReply *reply, size_t index, size_t count);

/*
 * The reply lists, for each job added, whether it is still held. With a `fence`, lost reservations
 * are restored, so jobs must come by rising serial; reserve calls up to that serial are barred.
 */
struct redis_request *hold_renewal(const struct hold *hold, int64_t lease_ms, bool may_restore,
                                   int64_t fence);
void hold_add_renewed(struct redis_request *request, int64_t serial, struct span reserved);

/* One step of a search for all that is reserved in the holder's name. The first cursor is "0". */
struct redis_request *hold_search(const struct hold *hold, struct span cursor);

struct search_page {
    struct span cursor; /* absent at the end */
    size_t count;
    const redisReply *found;
};

struct search_page hold_read_search(const redisReply *reply);
redisReply *hold_search_item(const struct search_page *page, size_t index);

/* For a holder that holds nothing and is leaving. */
struct redis_request *hold_farewell(const struct hold *hold);
