/* The inside of a custody, for custody.c and the files that it names below alone. */
#pragma once

#include "core/lease/lease_timing.h"
#include "worker/lease/queue_leases.h"

/* Bounds on what one request carries, apart from its last job. */
enum {
    MAX_REQUEST_JOBS = 250,
    MAX_REQUEST_BYTES = 1 << 20,
};

enum certainty {
    SURE,
    IN_DOUBT, /* waiting for calls in flight to end, and then a moment more */
    RECOVERING,
    SEARCHING, /* for orphans, which takes long among many reservations, so renewal goes on */
};

struct queue_leases {
    struct lease_owner *holder;
    struct lease_queue hold;
    struct job_stats *stats;
    struct job_list jobs;           /* all of them, by rising serial */
    struct job_list judged;         /* those whose verdict has not left */
    LIST_HEAD(, settle_call) calls; /* of verdicts, in flight */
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
    int64_t fence;

    struct job_list settled; /* the latest, linked by `held`, and no longer among `jobs` */
    struct timer *audit;
    size_t overdue_count;        /* successes in flight that may turn out to be late */
    struct late_successes *late; /* NULL until there has been one */
};

void leases_send(struct queue_leases *leases, struct redis_request *request,
                 redis_callback *callback, void *owner);
void leases_announce_allowance(struct job *job);
void leases_release(struct job *job); /* from the custody, to the caller */
void leases_drop(struct job *job);

/* In settlement.c, for batches whose reply will never be read. */
void leases_free_calls(struct queue_leases *leases);

/* In settlement.c: what became of the job's verdict is known. */
void leases_finish(struct job *job, enum settle_result result);

/* In late_success.c, for a job that is done but no longer reserved. It ends in leases_finish. */
void leases_settle_late(struct job *job, enum settle_result otherwise);
void late_successes_advance(struct late_successes *all);
bool late_successes_are_sought(const struct late_successes *all);
void late_successes_free(struct late_successes *all);

/* In redelivery.c. The first takes over a job that has been settled and released. */
void leases_remember(struct job *job);
void leases_forget_settled(struct queue_leases *leases, int64_t before_ms);
void leases_plan_audit(struct queue_leases *leases);
void leases_audit(void *owner);

/* If the job with these reserved bytes has been settled, settles it again and returns true. */
bool leases_redeliver(struct queue_leases *leases, redisReply *reserved);

/* Begins a recovery by reserving again what Redis has put back. Goes on to leases_renew_all. */
void leases_restore(struct queue_leases *leases);

/* In renewal.c, where all but the first are timer callbacks. */
void leases_renew_all(struct queue_leases *leases);
void leases_renew(void *owner);
void leases_recover(void *owner);
void leases_log_suspension(void *owner);

static inline int64_t leases_renewal_interval_ms(const struct queue_leases *leases)
{
    return lease_renewal_ms(leases->holder->lease_ms);
}
