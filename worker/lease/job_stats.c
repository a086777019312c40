#include "worker/lease/job_stats.h"

#include "base/clock.h"
#include "core/store/queue/history_and_results.h"
#include "proto/flow.h"

#include <stdlib.h>

enum {
    READING_MS = 500, /* for a waiter to poll twice, before a stopping worker moves its result */
    FLUSH_INTERVAL_MS = 1000,
    /* In one call. */
    MAX_RESULTS = 250,
    ENOUGH_RESULT_BYTES = 512 << 10,
};

/* A `createdAt` from longer ago is more likely a wrong unit or clock than a wait. */
static const int64_t MAX_WAIT_MS = INT64_C(366) * 86400 * 1000;

struct job_stats {
    const struct store_queue *queue;
    struct stats counts;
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

    stats->queue = queue;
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
    stats->counts = (struct stats){0};
    stats->has_stats = false;
    for (struct redis_request *request; (request = request_list_take(&stats->older));)
        redis_send(stats->queue->store->redis, request,
                   STAILQ_EMPTY(&stats->older) ? callback : NULL, owner);
}

/* Flushes come at fixed times, so that each step of the history gets the same number of them. */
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

static void add_wait(struct job_stats *stats, const struct job *job)
{
    int64_t due_ms;
    if (!payload_first_due_ms(&job->payload, &due_ms))
        return;

    int64_t wait_ms = job->started_ms + stats->unix_offset_ms - due_ms;
    if (wait_ms <= MAX_WAIT_MS)
        stats_add_time(&stats->counts.times[STATS_WAIT], larger(0, wait_ms));
}

void job_stats_add(struct job_stats *stats, const struct job *job, enum settle_result result)
{
    if (result == SETTLED_NOTHING || job->ending == ENDING_UNSTARTED)
        return;
    if (!timer_is_running(stats->flush))
        start_interval(stats);

    if (job->payload.flow.data)
        add_result(stats, job);
    stats->has_stats = true;
    stats->counts.outcomes[job_fate(job, result)]++;
    if (job->duration_ms < 0)
        return;
    stats_add_time(&stats->counts.times[STATS_RUN], job->duration_ms);
    /* A job that is released without using a try comes back as a first attempt. */
    if (job->attempt == 1 && job->verdict.uses_try)
        add_wait(stats, job);
}
