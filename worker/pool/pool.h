/* A pool reserves jobs from its queues for its free slots, runs them, and settles them. */
#pragma once

#include "core/process/guards.h"
#include "core/store/store.h"
#include "proto/worker_status.h"
#include "worker/config/settings.h"

struct pool;

/* It must outlive the pool, like its settings. */
struct pool_context {
    struct store *store; /* connected */
    struct guards *guards;

    /* Something has changed in a pool that is stopping. */
    void (*on_winding_down)(void *owner);

    /* The pool has stopped, well if `error` is NULL. Free it later, outside this call. */
    void (*on_end)(void *owner, struct pool *pool, const struct error *error);
    void *owner;
};

struct pool *pool_start(const struct pool_context *context, const struct pool_settings *settings);

/* Only just before its store is freed, as a reply may still be on its way. */
void pool_free(struct pool *pool);

/* Takes nothing new, and ends once its jobs are settled. A second call kills them. */
void pool_stop(struct pool *pool);

/* The same, but its jobs get all the time that they need, and so does Redis, until pool_stop. */
void pool_retire(struct pool *pool);

/* So many of its slots are taken by the jobs of a pool that it replaces. */
void pool_set_occupied(struct pool *pool, size_t slots);

/* A paused pool takes nothing new. */
void pool_set_paused(struct pool *pool, bool is_paused);

/* It starts jobs only before this monotonic time, and so none before the first call. */
void pool_set_start_deadline(struct pool *pool, int64_t end_ms);

/* Replaces resident handlers between jobs. */
void pool_replace_handlers(struct pool *pool);

/* Asks Redis now whether its running jobs are still its own, and stops those that are not. */
void pool_recheck_jobs(struct pool *pool);

size_t pool_busy_count(const struct pool *pool);

/* The resident bytes of its handlers. */
int64_t pool_memory(const struct pool *pool);

/* Why it cannot run jobs, or NULL. */
const char *pool_problem(const struct pool *pool);

/* Fills in `busy`, `done` and the jobs. */
void pool_describe_jobs(const struct pool *pool, struct worker_status *worker_status);
