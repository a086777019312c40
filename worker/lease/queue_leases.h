/*
 * The jobs that a worker holds from one queue. It renews their leases and delivers their verdicts.
 * After any failed call it is in doubt, and recovers before it goes on: it renews or restores what
 * it holds, bars late reserve calls, and hands back whatever else stands in its name.
 */
#pragma once

#include "core/daemon/outage.h"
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

    /* Someone else has the job now. Stop it, then call leases_settle as ever. */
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
    char *name; /* HOST:PID/NONCE, as proto/lease.h has it */
    int64_t lease_ms;
    int64_t last_call; /* the number of the latest reserve call */
    size_t job_count;
    size_t stuck_count;      /* of those, the ones whose verdict is on its way a second time */
    struct job_list settled; /* the latest of all its queues, linked by `queued` */
    size_t settled_bytes;    /* what its queues remember of the jobs that they have settled */
    struct outage outage;
    const struct leases_listener *listener;
    void *owner;
};

struct queue_leases;

struct queue_leases *leases_new(struct lease_owner *holder, const char *queue);

/* Frees its jobs too. Only once the store is freed, or nothing is in flight. */
void leases_free(struct queue_leases *leases);

const struct lease_queue *leases_hold(const struct queue_leases *leases);
struct job_stats *leases_stats(const struct queue_leases *leases);
const struct job_list *leases_jobs(const struct queue_leases *leases); /* linked by `held` */

/* Adds its running jobs to the list, as far as there is room. */
void leases_describe_jobs(const struct queue_leases *leases, struct worker_status *worker_status,
                          int64_t now_ms);

/* Renews every lease without waiting for its time, and so learns of jobs that were taken away. */
void leases_renew_now(struct queue_leases *leases);

/* Whether it knows what it holds, and so may reserve. */
bool leases_is_sure(const struct queue_leases *leases);

/* Whether it has nothing in hand or in flight, and no reserve call may have left it anything. */
bool leases_is_clear(const struct queue_leases *leases);

/* Brackets a reserve call that names this queue. Returns whether the call was answered. */
void leases_begin_call(struct queue_leases *leases);
bool leases_end_call(struct queue_leases *leases, const struct redis_result *result);

/* Takes over bytes that a call sent at `sent_ms` returned. NULL if they are not ours. */
struct job *leases_admit(struct queue_leases *leases, struct buffer reserved, int64_t sent_ms);

/* Takes on a large expired job by its outline. It can only be failed or handed back. May be NULL.
 */
struct job *leases_admit_outline(struct queue_leases *leases, const struct reserve_report *report);

/* Notes whether the queue has a limit on its concurrency. */
void leases_note_limit(struct queue_leases *leases, bool limits_concurrency);

/*
 * The monotonic time at which a job must be suspended, as another worker could then start what must
 * not run beside it: a unique job's duplicate, or one more than a limit allows. NEVER for any other
 * job, because an outage of Redis is far commoner than one host's being cut off.
 */
int64_t leases_allowed_until_ms(const struct job *job);

/* Settles a job that has not started: it goes to the front of its queue, with no try used. */
void leases_hand_back(struct job *job, const char *why);

/* The job's verdict will leave with the next leases_flush. The job is not the caller's any more.
 */
void leases_settle(struct job *job);
void leases_flush(struct queue_leases *leases);

/* Delivers the final verdict of a job that runs on. At its end, call leases_settle as ever. */
void leases_settle_early(struct job *job);

/* Answers on_late_success: whether the job had a record. */
void leases_note_forgotten(struct job *job, bool is_forgotten);

/* The holder is leaving, so the custody makes no more calls of its own accord. */
void leases_leave(struct queue_leases *leases);
