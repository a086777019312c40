/* A queue's ready, delayed and reserved jobs. Each call runs the loop until it has its answer. */
#pragma once

#include "core/store/queue/jobs/filter.h"
#include "core/store/store.h"
#include "proto/job/payload.h"

/* All of it is good only during the visit. */
struct listed_job {
    const struct store_queue *queue;
    enum queue_key place; /* from FIRST_PLACE to LAST_PLACE */
    struct span id;
    struct span name;
    struct payload payload;
    int64_t age_ms;     /* since it was dispatched; negative if it does not say */
    int64_t until_ms;   /* Unix time at which it is due, or its lease ends; negative if ready */
    struct span worker; /* HOST:PID of its worker; absent unless one of ours has reserved it */
    const struct page *page; /* in a walk: with `index`, for cursor_at */
    size_t index;
};

/* Fills in a job whose queue and place are set. Its id and name point into `text`. */
void jobs_read(struct listed_job *job, struct span bytes, struct buffer *text);

/* Hears of each deleted job that will not end by itself, which one in a stock worker's hands does.
 */
struct deletion_listener {
    void (*on_deleted)(void *owner, const struct listed_job *job);
    void *owner;
};

/* Tells it of the payload of a job that was in that place. */
void jobs_report_deleted(const struct deletion_listener *listener, const struct store_queue *queue,
                         enum queue_key place, struct span bytes);

struct jobs_walk {
    enum queue_key place;
    struct job_filter filter;
    struct job_cursor cursor;
    bool is_last_first;

    /* Returns false to stop, which leaves the cursor before this job. */
    bool (*visit)(void *owner, const struct listed_job *job);
    void *owner;
};

/*
 * Visits the jobs that the filter takes, in the order in which they will run, reading about a
 * megabyte at a time. It misses none that stays in that place meanwhile, except one that joins
 * its group then. In a queue with groups, the ready jobs come group by group.
 */
int jobs_walk(const struct store_queue *queue, struct jobs_walk *walk, struct error *error);

/*
 * Looks for the job from the cursor on, until its deadline. Returns 1 with the payload added and
 * the cursor before the job, 0, or -1.
 */
int jobs_find_near(const struct store_queue *queue, enum queue_key place, struct job_cursor *cursor,
                   struct span id, struct buffer *payload, struct error *error);

/* The name of each place from FIRST_PLACE to LAST_PLACE, and then NULL. */
extern const char *const jobs_place_names[];

/*
 * Its reply counts the leases that have ended, as when their worker has died. `key` is
 * KEY_RESERVED, or KEY_RENEWALS for the leases of bulky jobs, which may outlast their jobs.
 */
struct redis_request *jobs_lapsed_request(const struct store_queue *queue, enum queue_key key,
                                          int64_t now_ms);

/*
 * How long the next job in line has waited for a worker: since it fell due if it is still among
 * the delayed, else since it was dispatched. 0 if none waits; negative if it does not say.
 */
struct redis_request *jobs_oldest_wait_request(const struct store_queue *queue);
int64_t jobs_oldest_wait_read(const redisReply *reply);

/* How long a ready job has waited: 0 for no bytes, and negative if it does not say. */
int64_t jobs_wait_of(struct span bytes, int64_t now_ms);
