/* Batches of one queue's jobs. Each call runs the loop until it has its answer. */
#pragma once

#include "core/lease/lease_timing.h"
#include "core/store/flow/flows.h"
#include "proto/job/job_options.h"

enum {
    BATCH_TOUCH_INTERVAL_MS = 5000,
    /*
     * 22 s. The slowest way back of a live sender, from when Redis answers again: its next touch
     * goes to a dead connection and times out, and the one after that has to connect.
     */
    BATCH_SILENCE_MS = 2 * BATCH_TOUCH_INTERVAL_MS + STORE_TIMEOUT_MS + CONNECT_MS,
};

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

/* The first step of the next call, which takes no time. Returns as that does. */
int batch_mark_cancelled(const struct store_queue *queue, const char *id, struct error *error);

/*
 * Closes it, deletes its waiting jobs and stops its running ones, and adds how many to `deleted`.
 * Returns 1, 0 if there is no such batch, or -1.
 */
int batch_cancel(const struct store_queue *queue, const char *id, int64_t *deleted,
                 struct error *error);
