/* The jobs that a worker holds from one queue, and the count of its calls to Redis about them. */
#pragma once

#include "core/daemon/outage.h"
#include "core/lease/lease_timing.h"
#include "proto/worker_status.h"
#include "worker/lease/job_stats.h"

struct leases_listener {
    /* The job's verdict has been applied, or came too late. It is freed on return. */
    void (*on_settled)(void *owner, const struct job *job, enum settle_result result);

    /* Its SETTLE_AMEND has been applied: it may start. */
    void (*on_amended)(void *owner, struct job *job);

    /* The verdict of leases_settle_early has been applied, and the job still runs. */
    void (*on_settled_early)(void *owner, struct job *job);

    /* leases_allowed_until_ms has changed for a job. */
    void (*on_allowance)(void *owner, struct job *job);

    /* Someone else has the job now. Stop it, then call leases_settle as usual. */
    void (*on_taken_away)(void *owner, struct job *job);

    void (*on_change)(void *owner);

    /*
     * The job was given up for lost but is done, and another store may have it as failed. Return
     * false if none can. Else remove it there, and call leases_note_forgotten later.
     */
    bool (*on_late_success)(void *owner, struct job *job);
};

/* What the queues of one pool share. */
struct lease_owner {
    struct event_base *base;
    struct store *store;
    char *name; /* HOST:PID/NONCE, as proto/job/lease.h has it */
    int64_t lease_ms;
    int64_t last_call; /* the number of the latest reserve call */
    STAILQ_HEAD(, queue_leases) queues;
    size_t job_count;
    size_t stuck_count;      /* of those, the ones whose verdict is on its way a second time */
    struct job_list settled; /* the latest of all its queues, linked by `queued` */
    size_t settled_bytes;    /* what its queues remember of the jobs that they have settled */
    struct outage outage;
    const struct leases_listener *listener;
    void *owner;
};

#define FOR_EACH_QUEUE(each, holder)                                                               \
    for (struct queue_leases * (each) = STAILQ_FIRST(&(holder)->queues); (each);                   \
         (each) = STAILQ_NEXT((each), entry))

/* Bounds on what one request carries, apart from its last job. */
enum {
    MAX_REQUEST_JOBS = 250,
    MAX_REQUEST_BYTES = 1 << 20,
};

/* Whether the worker knows which jobs Redis has reserved for it. */
enum certainty {
    SURE,
    IN_DOUBT, /* waiting for calls in flight to end, and then a moment more */
    RECOVERING,
    SEARCHING, /* for orphans, which takes long among many reservations, so renewal goes on */
};

struct queue_leases {
    struct lease_owner *holder;
    STAILQ_ENTRY(queue_leases) entry;
    struct lease_queue hold;
    struct job_stats *stats;
    struct job_list jobs;           /* all of them, by rising serial */
    struct job_list judged;         /* those whose verdict has not left */
    LIST_HEAD(, settle_call) calls; /* of verdicts, in flight */
    LIST_HEAD(, erasure) erasures;
    enum certainty certainty;
    bool may_have_orphans;
    size_t calls_in_flight;
    struct timer *recovery;
    bool limits_concurrency;
    struct timer *suspension; /* only tells the log: guards suspend jobs by themselves */
    bool has_logged_suspension;

    struct timer *renewal;
    int64_t renewing[MAX_REQUEST_JOBS]; /* the serials in the renewal in flight */
    size_t renewing_count;
    bool is_renewing;
    int64_t renewal_sent_ms;
    bool has_more_to_renew;
    int64_t fence; /* after a recovery, Redis refuses reserve calls with serials up to this */

    struct job_list settled; /* the latest, linked by `held`, and no longer among `jobs` */
    struct timer *audit;
    size_t overdue_count;        /* successes in flight that may turn out to be late */
    struct late_successes *late; /* NULL until there has been one */
};

/* Adds its running jobs to the list, which keeps the oldest. */
void leases_describe_jobs(const struct queue_leases *leases, struct worker_status *worker_status,
                          int64_t now_ms);

/* These go around each call that names this queue. The second returns whether it was answered. */
void leases_begin_call(struct queue_leases *leases);
bool leases_end_call(struct queue_leases *leases, const struct redis_result *result);

/* Sends a request after leases_begin_call. Its callback must call leases_end_call. */
void leases_send(struct queue_leases *leases, struct redis_request *request,
                 redis_callback *callback, void *owner);

/* Takes over bytes that a call sent at `sent_ms` returned. NULL if they are not ours. */
struct job *leases_admit(struct queue_leases *leases, struct buffer reserved, int64_t sent_ms);

/* Takes on a large expired job, only to fail it or hand it back. May return NULL. */
struct job *leases_admit_outline(struct queue_leases *leases, const struct reserve_report *report);

/* Takes on a job that a search found reserved in our name. Returns NULL if it is not ours. */
struct job *leases_admit_found(struct queue_leases *leases, redisReply *reserved);

/* Takes the job off the list. The caller then owns it. */
void leases_release(struct job *job);

/* Notes whether the queue has a limit on its concurrency. */
void leases_note_limit(struct queue_leases *leases, bool limits_concurrency);

/*
 * The monotonic time at which a job must be suspended, as another worker could then start what must
 * not run beside it: a unique job's duplicate, or one more than a limit allows. NEVER for any other
 * job, because an outage of Redis is far commoner than one host's being cut off.
 */
int64_t leases_allowed_until_ms(const struct job *job);
void leases_announce_allowance(struct job *job);

/* Searches a list that is linked by `held`. Returns NULL if no lease has this serial. */
struct job *job_list_find(const struct job_list *jobs, int64_t serial);

static inline int64_t leases_renewal_interval_ms(const struct queue_leases *leases)
{
    return lease_renewal_ms(leases->holder->lease_ms);
}
