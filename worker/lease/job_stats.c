#include "worker/lease/job_stats.h"

#include "base/clock.h"
#include "core/store/queue/jobs/job_keys.h"
#include "proto/job/flow.h"
#include "worker/history/done_log.h"
#include "worker/history/name_counts.h"

#include <stdlib.h>

enum {
    READING_MS = 500, /* for a waiter to poll twice, before a stopping worker moves its result */
    FLUSH_INTERVAL_MS = DONE_FLUSH_INTERVAL_MS,
    /* In one call. */
    MAX_RESULTS = 250,
    ENOUGH_RESULT_BYTES = 512 << 10,
};

/* A `createdAt` from longer ago is more likely a wrong unit or clock than a wait. */
static const int64_t MAX_WAIT_MS = INT64_C(366) * 86400 * 1000;

struct job_stats {
    const struct store_queue *queue;
    struct stats counts;
    struct name_counts names;
    struct done_log done;
    struct timer *flush; /* runs while anything is unsent */
    int64_t unix_offset_ms;
    struct redis_request *results; /* or NULL */
    size_t result_bytes;
    /* Results wait a whole interval, as an older `dispatch --wait` cannot find a moved one. */
    struct request_list recent, older;
    int64_t read_by_ms; /* monotonic */
    bool has_stats;
    redis_callback *on_flushed;
    void *flush_owner;
};

static void on_flush(void *owner);

struct job_stats *job_stats_new(struct event_base *base, const struct store_queue *queue)
{
    struct job_stats *stats = allocate(1, sizeof *stats);

    stats->queue = stats->done.queue = queue;
    STAILQ_INIT(&stats->recent);
    STAILQ_INIT(&stats->older);
    stats->flush = timer_new(base, on_flush, stats);
    return stats;
}

void job_stats_free(struct job_stats *stats)
{
    if (!stats)
        return;
    timer_free(stats->flush);
    name_counts_free(&stats->names);
    done_log_free(&stats->done);
    redis_request_free(stats->results);
    request_list_free(&stats->recent);
    request_list_free(&stats->older);
    free(stats);
}

static void close_results(struct job_stats *stats)
{
    if (stats->results)
        STAILQ_INSERT_TAIL(&stats->recent, stats->results, next);
    stats->results = NULL;
    stats->result_bytes = 0;
}

static void add_result(struct job_stats *stats, const struct job *job)
{
    if (job->keeps_no_result)
        return;
    job_keys_move_result(&stats->results, stats->queue, &job->payload);
    if (!stats->results)
        return;
    stats->result_bytes += job->result.size;
    if (flow_parse(job->payload.flow).members[FLOW_KEEP].data)
        stats->read_by_ms = monotonic_ms() + READING_MS;
    if (stats->results->key_count >= MAX_RESULTS || stats->result_bytes >= ENOUGH_RESULT_BYTES)
        close_results(stats);
}

/* The last request has the callback. */
static void send_due(struct job_stats *stats, redis_callback *callback, void *owner)
{
    if (stats->has_stats) {
        struct redis_request *request = stats_recording(stats->queue, &stats->counts);
        STAILQ_INSERT_HEAD(&stats->older, request, next);
    }
    name_counts_take(&stats->names, stats->queue, &stats->older);
    done_log_flush(&stats->done);
    stats->counts = (struct stats){0};
    stats->has_stats = false;
    for (struct redis_request *request; (request = request_list_take(&stats->older));)
        redis_send(stats->queue->store->redis, request,
                   STAILQ_EMPTY(&stats->older) ? callback : NULL, owner);
}

/* Flushes come at fixed times, so that each step of the series gets the same number of them. */
static void start_interval(struct job_stats *stats)
{
    int64_t now_ms = monotonic_ms();

    stats->unix_offset_ms = unix_ms() - now_ms;
    timer_start_at(stats->flush, now_ms - now_ms % FLUSH_INTERVAL_MS + FLUSH_INTERVAL_MS);
}

static void on_flush(void *owner)
{
    struct job_stats *stats = owner;
    redis_callback *callback = stats->on_flushed;

    stats->on_flushed = NULL;
    close_results(stats);
    if (callback)
        STAILQ_CONCAT(&stats->older, &stats->recent);
    send_due(stats, callback, stats->flush_owner);
    STAILQ_CONCAT(&stats->older, &stats->recent);
    if (!STAILQ_EMPTY(&stats->older))
        start_interval(stats);
}

bool job_stats_flush(struct job_stats *stats, redis_callback *callback, void *owner)
{
    if (!timer_is_running(stats->flush))
        return false;
    stats->on_flushed = callback;
    stats->flush_owner = owner;
    timer_start_at(stats->flush, larger(stats->read_by_ms, monotonic_ms()));
    return true;
}

/* Negative if it is not known, or this was not the first attempt. */
static int64_t wait_of(const struct job_stats *stats, const struct job *job)
{
    int64_t due_ms;

    /* A job that is released without using a try comes back as a first attempt. */
    if (job->duration_ms < 0 || job->attempt != 1 || !job->verdict.uses_try ||
        !payload_first_due_ms(&job->payload, &due_ms))
        return -1;

    int64_t wait_ms = job->started_ms + stats->unix_offset_ms - due_ms;
    return wait_ms <= MAX_WAIT_MS ? larger(0, wait_ms) : -1;
}

void job_stats_add(struct job_stats *stats, const struct job *job, enum settle_result result)
{
    if (result == SETTLED_NOTHING || job->ending == ENDING_UNSTARTED)
        return;
    if (!timer_is_running(stats->flush))
        start_interval(stats);

    enum stats_outcome fate = job_fate(job, result);
    struct figures *of_name = name_counts_of(&stats->names, job->name);
    const int64_t times_ms[STATS_MEASURE_COUNT] = {
        [STATS_WAIT] = wait_of(stats, job),
        [STATS_RUN] = job->duration_ms,
    };

    if (job->payload.flow.data)
        add_result(stats, job);
    stats->has_stats = true;
    stats->counts.outcomes[fate]++;
    of_name->outcomes[fate]++;
    for (enum stats_measure measure = 0; measure < STATS_MEASURE_COUNT; measure++) {
        if (times_ms[measure] >= 0) {
            stats_add_time(&stats->counts.times[measure], times_ms[measure]);
            figures_add_time(&of_name->times[measure], times_ms[measure]);
        }
    }
    if (fate == STATS_DONE)
        done_log_add(&stats->done, job, times_ms[STATS_WAIT]);
}
