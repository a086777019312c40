/* A way to run jobs: in a process each, or in resident handlers. */
#pragma once

#include "core/process/process.h"
#include "proto/answer.h"
#include "worker/job/job.h"

struct runner_listener {
    /* Nothing of the attempt runs any more. May come inside `start`. */
    void (*on_outcome)(void *owner, struct job *job, const struct outcome *outcome);
    void (*on_change)(void *owner);

    /* The job runs on, but is done or has failed for good whatever it does next. May be NULL. */
    void (*on_early_outcome)(void *owner, struct job *job, const struct outcome *outcome);
};

struct runner;

struct runner_type {
    /* How many more jobs it could start right now. */
    size_t (*room)(const struct runner *runner);
    void (*start)(struct runner *runner, struct job *job);

    /* Stops one job, as soon as that harms no other. */
    void (*abort)(struct runner *runner, struct job *job);

    /* A job is to be suspended from its `allowed_until_ms` on, and that has changed. */
    void (*allow)(struct runner *runner, struct job *job);

    /* Kills every job; each ends as ENDING_UNSTARTED. */
    void (*kill)(struct runner *runner);

    /* The resident bytes of its processes. */
    int64_t (*memory)(const struct runner *runner);

    void (*free)(struct runner *runner);

    /* The rest may be NULL. This one says how many more jobs there is work and concurrency for. */
    void (*scale)(struct runner *runner, size_t demand);

    /* Ends each long-lived process after the jobs in its hands. */
    void (*retire)(struct runner *runner);
};

/* The first member of each kind of runner. */
struct runner {
    const struct runner_type *type;
    struct guards *guards;
    const struct runner_listener *listener;
    void *owner;
    size_t process_count;
    size_t failed_boots; /* in a row */
};

static inline void runner_report(struct runner *runner, struct job *job, struct outcome outcome)
{
    runner->listener->on_outcome(runner->owner, job, &outcome);
}

/* What a handler's final answer means. Its text stays the answer's. */
struct outcome outcome_of_answer(const struct answer *answer);

/* What it means for a job that its process ended without an answer. */
struct outcome outcome_of_end(const struct process_end *end);
