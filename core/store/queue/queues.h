/* Finding, counting and steering queues. Each call runs the loop until it has its answer. */
#pragma once

#include "core/store/queue/jobs/jobs.h"
#include "core/store/queue/queue_pipeline.h"
#include "core/store/queue/settings/queue_limits.h"

struct queue_counts {
    int64_t ready;
    int64_t delayed;
    int64_t reserved;
    int64_t failed;
    int64_t last_failed_ms; /* negative if none has */
    int64_t batches;        /* open or running */
    bool is_paused;
    int64_t resumes_in_ms; /* 0 unless its pause has an end */
    struct queue_limits limits;
    char by[MAX_GROUP_BYTES + 1]; /* what its jobs are grouped by; empty if they are not */
    struct queue_limits group_limits;
    bool is_ordered;
};

static inline int64_t queue_counts_unfinished(const struct queue_counts *counts)
{
    return counts->ready + counts->delayed + counts->reserved;
}

/* The sorted names of all queues with jobs or settings, whoever wrote them. See texts_free. */
char **queues_find(struct store *store, struct error *error);

/* Calls back with the prefix and name of each queue that has ready jobs, under any prefix. */
int queues_find_ready(struct store *store,
                      void (*visit)(void *owner, struct span prefix, struct span name), void *owner,
                      struct error *error);

int queue_count(const struct store_queue *queue, struct queue_counts *counts, struct error *error);

/* Its two halves. */
struct redis_request *queue_counts_request(const struct store_queue *queue);
struct queue_counts queue_counts_read(const redisReply *reply);

/* The next two are pipelines (see core/store/queue/queue_pipeline.h), so `names` ends in NULL. */

/* Returns as a pipeline's `hear` does. */
typedef int counts_visitor(void *owner, const struct store_queue *queue,
                           const struct queue_counts *counts, struct error *error);
int queues_count(struct store *store, char *const *names, counts_visitor *visit, void *owner,
                 struct error *error);

/* `pause_ms` is how long to pause: PAUSE_FOREVER, or 0 to resume. */
int queues_set_paused(struct store *store, char *const *names, int64_t pause_ms,
                      struct error *error);

/*
 * Deletes the ready, delayed and reserved jobs in short steps, with all that belongs to them, and
 * adds how many to `deleted`. It takes little more than `expected` jobs from any one place, or a
 * busy producer would keep it going for ever. The listener hears only of jobs that are PHP objects.
 */
int queue_clear(const struct store_queue *queue, int64_t expected, int64_t *deleted,
                const struct deletion_listener *listener, struct error *error);
