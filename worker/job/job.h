/* A job that this worker has reserved. */
#pragma once

#include "core/loop/loop.h"
#include "core/store/queue/stats.h"
#include "proto/job/flow.h"
#include "proto/job/lease.h"
#include "worker/job/policy.h"

#include <sys/queue.h>

enum job_state {
    JOB_RUNNING,
    JOB_TAKEN_AWAY, /* someone else has it; our copy is being stopped */
    JOB_JUDGED,     /* its verdict waits to be sent */
    JOB_SETTLING,
    JOB_SETTLED, /* but it runs on: see leases_settle_early */
};

/* A failover can make a verdict need delivering again, but it is counted and logged only once. */
enum delivery {
    DELIVERY_FIRST,
    DELIVERY_COUNTED,
    DELIVERY_REPORTED,
};

/* Whether a call with the job's verdict has failed, so that the verdict must be sent again. */
enum resend {
    RESEND_NONE,
    RESEND_UNSENT,   /* Redis has seen none of the calls */
    RESEND_IN_DOUBT, /* Redis may have applied one */
};

struct job {
    const char *queue;
    struct buffer reserved;  /* exactly as Redis has it */
    struct buffer rewritten; /* the original if unreadable; else how it should be reserved */
    char *reference;     /* if not NULL, `reserved` is only an outline: see lua/lib/payload.lua */
    const char *problem; /* why it is unreadable, or NULL */
    struct payload payload;
    struct lease lease;
    struct span id;
    struct span name;
    char *group;            /* NULL unless its queue has groups */
    struct buffer own_text; /* an id that we made, and a name that had escapes */
    int64_t attempt;

    struct buffer attempts; /* failed ones that Redis has no record of yet */
    char *lost_worker;      /* HOST:PID, if the last attempt was lost with it */
    int64_t started_ms;     /* monotonic; 0 if it never started */
    int64_t duration_ms;
    int64_t timeout_ms;
    int64_t allowed_until_ms; /* monotonic: it is suspended from then on; or NEVER */
    int64_t progress_logged_ms;
    double progress_percent;
    char *progress_note; /* NULL until it reports progress */
    enum ending ending;
    char *cause;
    struct buffer result; /* for its flow: what it gave, or why it failed and its last output */
    struct verdict verdict;

    /* For worker/lease. */
    struct queue_leases *leases;
    enum job_state state;
    enum delivery delivery;
    enum resend resend;
    bool outlives_verdict; /* it runs on after leases_settle_early */
    int64_t renewed_ms;    /* monotonic, like the next: when its lease was last asked for... */
    int64_t confirmed_ms;  /* ...and when it was last asked for and granted */
    bool is_unique;
    bool has_far_lease;             /* see lua/lib/lease/renewals.lua */
    bool keeps_no_result;           /* Redis has said so */
    bool holds_locks;               /* of its application's, which its next attempt would free */
    const struct job *last_attempt; /* at the same job; valid only while a restore is composed */
    TAILQ_ENTRY(job) held;
    TAILQ_ENTRY(job) queued;

    /* For its runner. */
    struct runner *runner;
    void *run;
};

TAILQ_HEAD(job_list, job);

/* Takes over `reserved`. Returns NULL if that has no lease of this holder. */
struct job *job_new(struct buffer reserved, const char *queue, struct span holder);
void job_free(struct job *job);

/* Whether the job is a command that `dispatch -- PROGRAM` sent. */
bool job_is_command(const struct job *job);

/* Whether a newer job may have replaced it, or an older one may still run. */
bool job_is_debounced(const struct job *job);

/* Whether it needs a SETTLE_AMEND before it starts: to count the attempt, or as it is debounced. */
bool job_needs_amending(const struct job *job);
void job_note_amended(struct job *job);

/* False if the lease that was found is only quoted in the data of another holder's job. */
bool job_has_newest_lease(const struct job *job);

/* Adds the payload as it should wait in Redis, with this attempt counted or not. */
void job_add_payload(const struct job *job, struct buffer *out, bool uses_try);
