/* Batches of one queue's jobs. Each call runs the loop until it has its answer. */
#pragma once

#include "core/lease/lease_timing.h"
#include "core/store/store.h"
#include "proto/job_options.h"

enum {
    BATCH_TOUCH_INTERVAL_MS = 5000,
    /*
     * 22 s. The slowest way back of a live sender, from when Redis answers again: its next touch
     * goes to a dead connection and times out, and the one after that has to connect.
     */
    BATCH_SILENCE_MS = 2 * BATCH_TOUCH_INTERVAL_MS + STORE_TIMEOUT_MS + CONNECT_MS,
};

/* The spans are good only during the visit. */
struct batch_status {
    struct span id;
    struct span job;   /* the name of its jobs */
    struct span state; /* open (to more jobs), abandoned, running, done, failed or cancelled */
    int64_t created_ms;
    int64_t ended_ms; /* negative until it is done, failed or cancelled */
    int64_t now_ms;   /* by the server's clock, like those two */
    int64_t total;    /* the sum of the next five */
    int64_t pending;
    int64_t done;
    int64_t failed;
    int64_t cancelled;
    int64_t lost;            /* left the queue unreported, as under a stock Laravel worker */
    bool was_cut;            /* its input did not come to its end */
    int64_t dropped_results; /* for want of a waiter to read them */
};

/* Reads what batch_row of lua/lib/batch.lua gives. */
struct batch_status batch_status_of(const redisReply *row);

typedef void batch_visitor(void *owner, const struct store_queue *queue,
                           const struct batch_status *batch);

/*
 * Visits up to `most` batches of each queue: the unfinished ones, then the others, each newest
 * first. `names` ends in NULL.
 */
int batches_walk(struct store *store, char *const *names, int64_t most, batch_visitor *visit,
                 void *owner, struct error *error);

/* Opens the batch `options->batch`, with their callbacks, for jobs named `job`. */
int batch_open(const struct store_queue *queue, const struct job_options *options, const char *job,
               struct error *error);

/*
 * An open batch that goes long without this is shown as abandoned. That changes nothing else, as
 * its sender may only be suspended.
 */
int batch_touch(const struct store_queue *queue, const char *id, struct error *error);

/* It takes no more jobs. Unless its input is whole, it cannot end as done. Safe to repeat. */
int batch_close(const struct store_queue *queue, const struct job_options *options, bool is_whole,
                struct error *error);

/*
 * Closes it, deletes its waiting jobs and stops its running ones, and adds how many to `deleted`.
 * Returns 1, 0 if there is no such batch, or -1.
 */
int batch_cancel(const struct store_queue *queue, const char *id, int64_t *deleted,
                 struct error *error);
