/* What a worker does to queues: reserve jobs, and keep their leases. */
#pragma once

#include "core/store/store.h"

enum {
    MAX_JOBS_PER_CALL = 500,
    MAX_QUEUES_PER_CALL = 128,
};

/* A queue, as one owner of leases uses it. Release with lease_queue_free. */
struct lease_queue {
    struct store_queue *queue;
    const char *owner;        /* HOST:PID/NONCE; not owned */
    int64_t confirmed_serial; /* the highest that Redis has said it has */
    bool has_groups;          /* as the last report said */
};

void lease_queue_init(struct lease_queue *leases, struct store *store, const char *queue,
                      const char *owner);
void lease_queue_free(struct lease_queue *leases);

/*
 * Each operation below answers through a redis_callback. After any failure, the owner no longer
 * knows which jobs it has. It must renew with a fence, and search for reservations in its name.
 */

/* Which expired leases to take over. A zeroed one takes none. */
struct reclaim_terms {
    int64_t before_ms;    /* those that had expired by this time on the server's clock... */
    int64_t max_lease_ms; /* ...and are no longer than this */
};

struct reserve_options {
    const struct lease_queue *leases;
    size_t quota;
    bool should_promote;          /* make due and expired jobs ready, even if enough others are */
    bool was_woken;               /* by a token of this queue */
    struct reclaim_terms reclaim; /* needs `should_promote` */
    int64_t expected_ms;          /* the latest that the clock can show without a step, or 0 */
    bool is_declared;             /* so it gives no jobs while Redis lacks a declaration */
};

/* What the last poll suggests. A right guess saves Redis most of the call's work. */
enum reserve_guess {
    GUESS_NONE,
    GUESS_NOTHING, /* every queue is empty */
    GUESS_BACKLOG, /* so are all but the last, which has jobs to spare and none to promote */
};

struct reserve_call {
    int64_t number;
    size_t wanted;
    int64_t lease_ms;
    int64_t horizon_ms; /* how far ahead to report due times */
    enum reserve_guess guess;
    const struct reserve_options *queues;
    size_t queue_count;
};

void reserve_send(const struct reserve_call *call, redis_callback *callback, void *owner);

enum {
    NOT_COUNTED = -1
};

struct reserve_report {
    const char *problem; /* if not NULL, nothing else is known */
    enum queue_state state;
    int64_t server_ms;            /* or 0 */
    int64_t waiting;              /* or NOT_COUNTED */
    int64_t due_in_ms;            /* or BEYOND_HORIZON, or NOT_CHECKED */
    int64_t expiry_in_ms;         /* likewise */
    const redisReply *jobs;       /* a list of reserved payloads */
    int64_t open_in_ms;           /* if it is limited by its rate; else 0 or less */
    bool limits_concurrency;      /* known only if there are jobs */
    int64_t passed_over_lease_ms; /* the shortest that was too long to reclaim, or 0 */
    bool has_groups;
    const redisReply *groups; /* the name of each job's, if it has */
    struct span outline;      /* of a large job to reclaim, if any: see lua/lib/payload.lua */
    struct span reference;    /* to that job */
};

/* What a reply to reserve_send says about the queue at `index`, of `count`. */
struct reserve_report reserve_read_report(const redisReply *reply, size_t index, size_t count);

/*
 * With `may_restore`, lost reservations are restored, so jobs must come by rising serial. Reserve
 * calls up to the serial `fence` are refused from then on.
 */
struct redis_request *renew_request(const struct lease_queue *leases, int64_t lease_ms,
                                    bool may_restore, int64_t fence);
void renew_add_job(struct redis_request *request, int64_t serial, struct span reserved);

struct renewal_report {
    bool limits_concurrency;
    const redisReply *held; /* for each job added: 1 if it is still held, else 0 */
};

struct renewal_report renew_read_report(const redisReply *reply);

/* One step of a search for all that is reserved in the owner's name. The first cursor is "0". */
struct redis_request *owned_search_request(const struct lease_queue *leases, struct span cursor);

struct search_page {
    struct span cursor; /* absent at the end */
    size_t count;
    const redisReply *found;
};

struct search_page owned_search_read(const redisReply *reply);
redisReply *owned_search_item(const struct search_page *page, size_t index);

/* For an owner that has no jobs left and is leaving. */
struct redis_request *last_serial_delete_request(const struct lease_queue *leases);

/* The rest is for writes that Redis confirmed and then lost, as in a failover. */

/*
 * Reserves again the jobs added, where Redis has forgotten that they were. It must go ahead of a
 * renewal with a fence. The reply is the highest serial that Redis knows of.
 */
struct redis_request *restore_request(const struct lease_queue *leases, int64_t lease_ms);

/*
 * `step_id` is absent unless the job follows another in a chain. `superseded` is absent, or the
 * reservation of an earlier attempt, which `reserved` replaces; `original` is then that attempt's.
 */
void restore_add_job(struct redis_request *request, int64_t serial, struct span reserved,
                     struct span original, struct span step_id, struct span superseded);

/* The reply lists reserved payloads that name the owner and whose lease ends within that time. */
struct redis_request *unrenewed_search_request(const struct lease_queue *leases, int64_t within_ms);
