/* A way to run jobs. A pool knows its runners only through this interface. */
#pragma once

#include "core/process/process.h"
#include "proto/handler/answer.h"
#include "worker/job/job.h"

struct runner_listener {
    /* Nothing of the attempt runs any more. May come inside `start`. */
    void (*on_outcome)(void *owner, struct job *job, const struct outcome *outcome);
    void (*on_change)(void *owner);

    /* The job runs on, but is done or has failed for good whatever it does next. May be NULL. */
    void (*on_early_outcome)(void *owner, struct job *job, const struct outcome *outcome);
};

struct runner;

/* After this many failed starts in a row, a runner counts as broken. */
enum {
    MAX_FAILED_BOOTS = 3
};

struct runner_type {
    /* How many more jobs it could start right now. */
    size_t (*room)(const struct runner *runner);
    void (*start)(struct runner *runner, struct job *job);

    /* Stops one job, as soon as that harms no other. */
    void (*abort)(struct job *job);

    /* The job's `allowed_until_ms`, from which on it must be suspended, has changed. */
    void (*allow)(struct job *job);

    /* Kills every job; each ends as ENDING_UNSTARTED. */
    void (*kill)(struct runner *runner);

    /* The resident bytes of its processes. */
    int64_t (*memory)(const struct runner *runner);

    void (*free)(struct runner *runner);

    /* The rest may be NULL. This one says how many more jobs there is work and concurrency for. */
    void (*scale)(struct runner *runner, size_t demand);

    /* Ends each long-lived process after the jobs in its hands. */
    void (*retire)(struct runner *runner);

    /* Processes that start from now on are to load the code and its settings afresh. */
    void (*renew)(struct runner *runner);

    /* The worker was told to stop, and some jobs want to hear of that. */
    void (*interrupt)(struct runner *runner);

    /* The job's early outcome has reached Redis. */
    void (*confirm)(struct job *job);

    /* Whether it wants no jobs from this queue for now. */
    bool (*skips)(const struct runner *runner, const char *queue);

    /* The next three are for a runner with a failed store of its own. A job has entered ours. */
    void (*export_failures)(struct runner *runner);

    /* Removes the record of a job that turned out to be done, then calls leases_note_forgotten. */
    void (*forget_failure)(struct runner *runner, struct job *job);

    /* For a runner whose jobs say that they hold locks: this one has died with some. */
    void (*free_locks)(struct runner *runner, const struct job *job);

    /* Ends its exports, and returns whether that is done. If not, on_change will follow. */
    bool (*finish)(struct runner *runner);

    bool checks_tries; /* it refuses by itself a job that has no tries or time left */
};

/* The first member of each kind of runner. */
struct runner {
    const struct runner_type *type;
    struct guards *guards;
    const struct runner_listener *listener;
    void *owner;
    size_t process_count; /* a pool that is stopping waits for 0 */
    size_t failed_boots;  /* in a row */
};

static inline void runner_report(struct runner *runner, struct job *job, struct outcome outcome)
{
    runner->listener->on_outcome(runner->owner, job, &outcome);
}

static inline void runner_announce(const struct runner *runner)
{
    runner->listener->on_change(runner->owner);
}

/* What a handler's final answer means. Its text stays the answer's. */
struct outcome outcome_of_answer(const struct answer *answer);

/* What it means for a job that its process ended without an answer. */
struct outcome outcome_of_end(const struct process_end *end);
