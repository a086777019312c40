/* The jobs that a queue has lately done, without their data. See lua/lib/done.lua. */
#pragma once

#include "core/store/queue/jobs/filter.h"
#include "core/store/store.h"
#include "proto/done_chunk.h"

enum {
    /* A worker sends what it has done at least this often. */
    DONE_FLUSH_INTERVAL_MS = 1000
};

/* A request that records the chunks added to it. The reply is 0 if the queue keeps none. */
struct redis_request *done_jobs_recording(const struct store_queue *queue);
void done_jobs_add_chunk(struct redis_request *request, const struct done_chunk *chunk);

/* Call it just before sending. `now_ms` is by the chunks' clock; they are kept by the server's. */
void done_jobs_seal(struct redis_request *request, struct span worker, int64_t now_ms);

/* Each call below runs the loop until it has its answer. `names` ends in NULL. */

struct retention {
    int64_t keep_ms;
    int64_t keep_bytes;
};

static inline bool retention_is_off(const struct retention *retention)
{
    return retention->keep_ms == 0 || retention->keep_bytes == 0;
}

/* A negative limit stays as it is. What no longer fits is dropped, in short steps. */
int done_jobs_set_retention(struct store *store, char *const *names, struct retention retention,
                            struct error *error);

struct done_extent {
    struct retention retention;
    int64_t now_ms;   /* by the server's clock, like the next */
    int64_t since_ms; /* when the oldest job that is kept ended; negative if there is none */
};

/* Returns as a pipeline's `hear` does: see core/store/queue/queue_pipeline.h. */
typedef int done_extent_visitor(void *owner, const struct store_queue *queue,
                                const struct done_extent *extent, struct error *error);
int done_jobs_read_extents(struct store *store, char *const *names, done_extent_visitor *visit,
                           void *owner, struct error *error);

/* All of it is good only during the visit. */
struct done_job {
    const struct store_queue *queue;
    struct done_entry entry;
    struct span worker; /* HOST:PID */
    int64_t age_ms;     /* since it ended */
};

/* It stays good while jobs are added and dropped. A zeroed one is at the start. */
struct done_cursor {
    int64_t chunk;
    int64_t passed; /* of that chunk's jobs */
};

struct done_walk {
    struct job_filter filter;
    const char *id; /* if set, only jobs with this id are read from Redis */
    bool is_oldest_first;
    struct done_cursor cursor;
    int64_t deadline_ms; /* monotonic: no further step is taken after it; 0 for none */

    /* Returns false to stop, which leaves the cursor before this job. */
    bool (*visit)(void *owner, const struct done_job *job);
    void *owner;

    /* Set by the walk. */
    bool is_at_end;
    int64_t read_count; /* of jobs, taken or not */
    struct done_extent extent;
};

/* Visits the jobs that the filter takes, in the order in which their chunks were recorded. */
int done_jobs_walk(const struct store_queue *queue, struct done_walk *walk, struct error *error);

/* The key that holds a queue's retention. Release with free. */
char *done_jobs_retention_key(const struct store_queue *queue);
