/*
 * What has become of one job. Each call runs the loop until it has its answer, and returns 1 after
 * visiting the job, 0 if it found none, or -1. See job_search.h for a job that may be anywhere.
 */
#pragma once

#include "core/store/failed/failed.h"
#include "core/store/history/done_jobs.h"
#include "core/store/queue/jobs/find_job.h"

enum job_status_state {
    JOB_STATUS_DELAYED,
    JOB_STATUS_READY,
    JOB_STATUS_RUNNING,
    JOB_STATUS_DONE,
    JOB_STATUS_FAILED,
    JOB_STATUS_CANCELLED, /* only a job that keeps its result is known to be this, or the next */
    JOB_STATUS_LOST,      /* it left its queue unreported, as under a stock Laravel worker */
    JOB_STATUS_STATE_COUNT,
};

extern const char *const job_status_state_names[JOB_STATUS_STATE_COUNT];

/* All of it is good only during the visit. What is not known is absent, NULL or negative. */
struct job_status {
    struct span id;
    const struct store_queue *queue;
    enum job_status_state state;
    int64_t due_ms;     /* Unix time, while it is delayed */
    int64_t lapsed_ms;  /* Unix time at which a running job's lease ended, if it has */
    int64_t running_ms; /* these three are from its worker's last heartbeat */
    int64_t percent;
    struct span note;
    struct span result;
    struct span reason;   /* of a failure, as its kept result has it */
    struct span attempts; /* a JSON array of the failed attempts of an unfinished job */

    /* One of these at most. */
    const struct listed_job *unfinished;
    const struct failed_record *failed;
    const struct done_job *done;
};

typedef void job_status_visitor(void *owner, const struct job_status *status);

struct job_query {
    const char *id;
    job_status_visitor *visit;
    void *owner;
};

/*
 * For a job or chain that keeps its result, or a job with a failed record. The cost does not grow
 * with the jobs that wait. `names` ends in NULL.
 */
int job_status_look_up(struct store *store, char *const *names, const struct job_query *query,
                       struct error *error);

/* One step of a search among the queue's unfinished jobs. */
int job_status_find_unfinished(const struct store_queue *queue, const struct job_query *query,
                               struct scan_position *position, struct error *error);

/* Walks the queue's done jobs. The caller sets the walk's cursor, deadline and filter. */
int job_status_find_done(const struct store_queue *queue, const struct job_query *query,
                         struct done_walk *walk, struct error *error);

struct job_status job_status_of_failed(const struct failed_record *record);
