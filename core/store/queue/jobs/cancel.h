/* Finds jobs by id and deletes them, however they move. Each call runs the loop. */
#pragma once

#include "core/store/fleet/job_stop.h"
#include "core/store/queue/jobs/jobs.h"

enum cancel_result {
    CANCELLED_NOTHING,
    CANCELLED_WAITING,
    CANCELLED_RUNNING,   /* its worker has been told to stop it */
    CANCELLED_ELSEWHERE, /* a worker that is not ours had reserved it, and cannot be told */
};

struct cancellation {
    struct span id;            /* of the job, or of the first of its chain */
    enum cancel_result result; /* starts as CANCELLED_NOTHING */
    struct job_stop stop;      /* with CANCELLED_RUNNING */
};

/* Deletes a job for each id, in one search for them all. The results hold even if it fails. */
int cancel_jobs(const struct store_queue *queue, struct cancellation *each, size_t count,
                const struct deletion_listener *listener, struct error *error);

/* Lets the caller do other work during a long search. */
struct between_steps {
    void (*call)(void *owner);
    void *owner;
};

/* The same for one job that was listed. It looks first where that was. */
int cancel_listed_job(const struct store_queue *queue, enum queue_key place,
                      struct job_cursor cursor, struct cancellation *one,
                      const struct deletion_listener *listener, const struct between_steps *between,
                      struct error *error);
