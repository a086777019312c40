/*
 * --min-per-queue: the slots that are kept for each queue. A reserve call may take all of its jobs
 * from any queue that it names, so kept slots are filled by calls that name one queue only.
 */
#pragma once

#include "core/redis/waiter.h"
#include "worker/fetch/queue_view.h"

struct kept_slots {
    size_t per_queue;
    size_t unused; /* in all queues */
    const struct queue_view *views;
    size_t count;
    struct kept_queue {
        size_t used; /* by its jobs and its own calls; it may be more than `per_queue` */
        /* One each, as a waiter cannot change its keys when a queue runs out of slots. */
        struct redis_waiter *waiter;
    } queues[];
};

/* The views must outlive it. */
struct kept_slots *kept_slots_new(size_t per_queue, const struct queue_view *views, size_t count,
                                  redis_wake_callback *on_woken, void *owner);
void kept_slots_free(struct kept_slots *kept);

/* Stops waiting for pushes. */
void kept_slots_close(struct kept_slots *kept);

/* The queue with this index uses so many more slots, or fewer. */
void kept_slots_count(struct kept_slots *kept, size_t index, int64_t change);

/* How many of its own slots the queue may have jobs for. */
size_t kept_slots_wanted(const struct kept_slots *kept, size_t index);

/* For how many of `free_count` slots handlers must be ready: kept ones, and those with a job. */
size_t kept_slots_demand(const struct kept_slots *kept, size_t free_count);

/* Waits for pushes to each empty queue that may use one of `free_count` slots. */
void kept_slots_wait(const struct kept_slots *kept, size_t free_count);
