/*
 * The jobs that a worker holds from one queue. It renews their leases and delivers their verdicts.
 * After any failed call it is in doubt, and recovers before it goes on: it renews or restores what
 * it holds, bars late reserve calls, and hands back whatever else stands in its name.
 */
#pragma once

#include "core/redis/outage.h"
#include "proto/worker_status.h"
#include "worker/lease/job_stats.h"

struct custody_listener {
    /* The job's verdict has been applied, or came too late. It is freed on return. */
    void (*on_settled)(void *owner, const struct job *job, enum settle_result result);

    /* Its SETTLE_AMEND has been applied: it may start. */
    void (*on_amended)(void *owner, struct job *job);

    /* The verdict of custody_settle_early has been applied, and the job still runs. */
    void (*on_settled_early)(void *owner, struct job *job);

    /* custody_allowed_until_ms has changed for a job. */
    void (*on_allowance)(void *owner, struct job *job);

    /* Someone else has the job now. Stop it, then call custody_settle as ever. */
    void (*on_taken_away)(void *owner, struct job *job);

    void (*on_change)(void *owner);

    /*
     * The job was given up for lost but is done, and another store may have it as failed. Return
     * false if none can. Else remove it there, and call custody_note_forgotten later.
     */
    bool (*on_late_success)(void *owner, struct job *job);
};

/* What the custodies of one pool share. */
struct holder {
    struct event_base *base;
    struct store *store;
    char *name; /* HOST:PID/NONCE, as proto/lease.h has it */
    int64_t lease_ms;
    int64_t last_call; /* the number of the latest reserve call */
    size_t job_count;
    size_t stuck_count;      /* of those, the ones whose verdict is on its way a second time */
    struct job_list settled; /* the latest of all its custodies, linked by `batched` */
    size_t settled_bytes;    /* what its custodies remember of the jobs that they have settled */
    struct outage outage;
    const struct custody_listener *listener;
    void *owner;
};

struct custody;

struct custody *custody_new(struct holder *holder, const char *queue);

/* Frees its jobs too. Only once the store is freed, or nothing is in flight. */
void custody_free(struct custody *custody);

const struct hold *custody_hold(const struct custody *custody);
struct tally *custody_tally(const struct custody *custody);
const struct job_list *custody_jobs(const struct custody *custody); /* linked by `held` */

/* Adds its running jobs to the list, as far as there is room. */
void custody_describe_jobs(const struct custody *custody, struct worker_status *worker_status,
                           int64_t now_ms);

/* Renews every lease without waiting for its time, and so learns of jobs that were taken away. */
void custody_renew_now(struct custody *custody);

/* Whether it knows what it holds, and so may reserve. */
bool custody_is_sure(const struct custody *custody);

/* Whether it has nothing in hand or in flight, and no reserve call may have left it anything. */
bool custody_is_clear(const struct custody *custody);

/* Brackets a reserve call that names this queue. Returns whether the call was answered. */
void custody_begin_call(struct custody *custody);
bool custody_end_call(struct custody *custody, const struct redis_result *result);

/* Takes over bytes that a call sent at `sent_ms` returned. NULL if they are not ours. */
struct job *custody_admit(struct custody *custody, struct buffer reserved, int64_t sent_ms);

/* Takes on a large expired job by its outline. It can only be failed or handed back. May be NULL.
 */
struct job *custody_admit_outline(struct custody *custody, const struct reserve_report *report);

/* Notes whether the queue has a limit on its concurrency. */
void custody_note_limit(struct custody *custody, bool limits_concurrency);

/*
 * The monotonic time at which a job must be suspended, as another worker could then start what must
 * not run beside it: a unique job's duplicate, or one more than a limit allows. NEVER for any other
 * job, because an outage of Redis is far commoner than one host's being cut off.
 */
int64_t custody_allowed_until_ms(const struct job *job);

/* Settles a job that has not started: it goes to the front of its queue, with no try used. */
void custody_hand_back(struct job *job, const char *why);

/* The job's verdict will leave with the next custody_flush. The job is not the caller's any more.
 */
void custody_settle(struct job *job);
void custody_flush(struct custody *custody);

/* Delivers the final verdict of a job that runs on. At its end, call custody_settle as ever. */
void custody_settle_early(struct job *job);

/* Answers on_late_success: whether the job had a record. */
void custody_note_forgotten(struct job *job, bool is_forgotten);

/* The holder is leaving, so the custody makes no more calls of its own accord. */
void custody_leave(struct custody *custody);
