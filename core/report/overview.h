/* The counts and rates of queues and workers. Each call runs the loop until it has its answer. */
#pragma once

#include "core/store/queue/queues.h"
#include "core/store/queue/stats.h"

struct queue_overview {
    char *name;
    struct queue_counts counts;
    int64_t app_failed; /* see core/report/app_failed_counts.h, as for the next */
    int64_t app_until;
    int64_t lapsed;         /* of the reserved jobs, those whose lease has ended */
    int64_t oldest_wait_ms; /* negative if unknown */
    struct stats_summary stats;
    int64_t worker_count;
    int64_t busy_worker_count; /* of those, the ones that run a job of this queue */
};

/* A worker whose heartbeat is overdue adds to `silent_count` and to nothing else. */
struct overview {
    int64_t now_ms; /* by Redis's clock, if there is a queue */
    struct queue_overview *queues;
    size_t queue_count;
    struct error left_out; /* about the first name whose keys are no queue's, if any */

    int64_t worker_count;
    int64_t busy_worker_count;
    int64_t silent_count;
    int64_t slot_count;
    int64_t busy_count;
    int64_t memory_bytes;
    bool is_down;
};

/* `names` ends in NULL. Whether or not it fails, release the overview with overview_free. */
int overview_read_queues(struct store *store, char *const *names, struct overview *overview,
                         struct error *error);

/* The same, and it also counts the workers. */
int overview_read(struct store *store, char *const *names, struct overview *overview,
                  struct error *error);

/* Adds to the sorted `names` the queues that a worker waits on, which have no keys while idle. */
int overview_add_served_queues(struct store *store, char ***names, struct error *error);

/* Fails if a queue was left out. */
int overview_check(const struct overview *overview, struct error *error);

void overview_free(struct overview *overview);
