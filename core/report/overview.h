/* The state of queues and workers at a glance. Each call runs the loop until it has its answer. */
#pragma once

#include "core/store/queue/queues.h"
#include "core/store/queue/stats.h"

struct queue_glance {
    char *name;
    struct queue_counts counts;
    int64_t app_failed;     /* see core/report/app_failed_count.h */
    int64_t oldest_wait_ms; /* negative if unknown */
    struct stats_summary stats;
    int64_t worker_count;
};

/* A silent worker counts as that and nothing else. */
struct glance {
    int64_t now_ms; /* by Redis's clock, if there is a queue */
    struct queue_glance *queues;
    size_t queue_count;
    struct error left_out; /* about the first name whose keys are no queue's, if any */

    int64_t worker_count;
    int64_t silent_count;
    int64_t slot_count;
    int64_t busy_count;
    int64_t memory_bytes;
    bool is_down;
};

/* `names` ends in NULL. Whether or not it fails, release the glance with glance_free. */
int glance_at_queues(struct store *store, char *const *names, struct glance *glance,
                     struct error *error);

/* The same, and at the workers too. */
int glance_take(struct store *store, char *const *names, struct glance *glance,
                struct error *error);

/* Fails if a queue was left out. */
int glance_check(const struct glance *glance, struct error *error);

void glance_free(struct glance *glance);
