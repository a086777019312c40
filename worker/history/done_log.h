/* Sends one queue's done jobs to its history, many at a time. What Redis does not take is lost. */
#pragma once

#include "core/store/history/done_jobs.h"
#include "worker/job/job.h"

/* Set `queue` in a zeroed one. Release with done_log_free, together with its store. */
struct done_log {
    const struct store_queue *queue;
    struct done_chunk chunk;       /* the one that is filling */
    struct redis_request *request; /* with the full ones; or NULL */
    bool is_unwanted;              /* the last reply said that the queue keeps no history */
};

/* It sends by itself once it holds enough. `wait_ms` is negative if it is not known. */
void done_log_add(struct done_log *log, const struct job *job, int64_t wait_ms);

/* Sends all that it holds. Later requests for the queue wait for that. */
void done_log_flush(struct done_log *log);

void done_log_free(struct done_log *log);
