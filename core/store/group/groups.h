/*
 * A queue's groups: see lua/lib/group/group_store.lua. All but the first call run the loop until
 * they have their answer. The group of the jobs that have no value is named "".
 */
#pragma once

#include "core/store/queue/jobs/jobs.h"
#include "core/store/queue/settings/queue_limits.h"

/* One step of groups_update. */
struct redis_request *groups_update_request(const struct store_queue *queue, bool begins_audit);

enum group_update {
    UPDATE_BRIEFLY,   /* a few steps, however much is left to do */
    UPDATE_WHOLLY,    /* until the jobs that were ready are in their groups */
    UPDATE_AND_AUDIT, /* and every group has been checked, as after jobs were deleted */
};

/* Does for the groups what workers do between jobs. It costs one call if the queue has none. */
int groups_update(const struct store_queue *queue, enum group_update update, struct error *error);

struct listed_group {
    const struct store_queue *queue;
    struct span name;
    int64_t waiting;
    int64_t running;
    int64_t retrying;       /* delayed jobs that hold it back, as it is ordered */
    int64_t oldest_wait_ms; /* negative if its first job does not say */
    int64_t paused_ms;      /* how long its pause or hold lasts yet, or PAUSE_FOREVER */
    struct queue_limits limits;
    bool is_ordered;
    bool has_own_limits;
};

struct groups_walk {
    const char *name; /* if not NULL, only this group, even if it is idle */
    int64_t offset;   /* where to start; afterwards, where to go on */
    int64_t count;    /* how many to visit at most */
    int64_t total;    /* set: how many the queue has; some may be idle, and so not visited */
    void (*visit)(void *owner, const struct listed_group *group);
    void *owner;
};

/* Visits the groups, those with the most waiting jobs first. Each costs the same however many
 * exist. */
int groups_walk(const struct store_queue *queue, struct groups_walk *walk, struct error *error);

/* `pause_ms` is PAUSE_FOREVER, or 0 to resume. Fails if the queue has no groups, like the next. */
int group_set_paused(const struct store_queue *queue, const char *name, int64_t pause_ms,
                     struct error *error);

/* Like queue_clear, for the jobs of one group. Their batches count them as cancelled. */
int group_clear(const struct store_queue *queue, const char *name, int64_t *deleted,
                const struct deletion_listener *listener, struct error *error);
