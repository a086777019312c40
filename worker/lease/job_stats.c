#include "worker/lease/job_stats.h"

#include "base/clock.h"
#include "core/store/queue/job_keys.h"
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
static const int64_t LONGEST_WAIT_MS = INT64_C(366) * 86400 * 1000;

struct tally {
    const struct store_queue *queue;
    struct stats stats;
    struct timer *flush; /* runs while anything is unsent */
    int64_t unix_offset_ms;
    struct redis_request *results; /* or NULL */
    size_t result_bytes;
    /* Results move only after a whole interval: the waiters of some releases do not follow. */
    struct request_list recent, older;
    int64_t read_by_ms; /* monotonic */
    bool has_stats;
    redis_callback *on_flushed;
    void *flush_owner;
};

static void on_flush(void *owner);

struct tally *tally_new(struct event_base *base, const struct store_queue *queue)
{
    struct tally *tally = allocate(1, sizeof *tally);

    tally->queue = queue;
    STAILQ_INIT(&tally->recent);
    STAILQ_INIT(&tally->older);
    tally->flush = timer_new(base, on_flush, tally);
    return tally;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    timer_free(tally->flush);
    redis_request_free(tally->results);
    request_list_free(&tally->recent);
    request_list_free(&tally->older);
    free(tally);
}

static void close_results(struct tally *tally)
{
    if (tally->results)
        STAILQ_INSERT_TAIL(&tally->recent, tally->results, next);
    tally->results = NULL;
    tally->result_bytes = 0;
}

static void add_result(struct tally *tally, const struct job *job)
{
    remains_add_result(&tally->results, tally->queue, &job->payload);
    if (!tally->results)
        return;
    tally->result_bytes += job->result.size;
    if (flow_parse(job->payload.flow).members[FLOW_KEEP].data)
        tally->read_by_ms = monotonic_ms() + READING_MS;
    if (tally->results->key_count >= MAX_RESULTS || tally->result_bytes >= ENOUGH_RESULT_BYTES)
        close_results(tally);
}

/* The last request has the callback. */
static void send_due(struct tally *tally, redis_callback *callback, void *owner)
{
    if (tally->has_stats) {
        struct redis_request *stats = stats_recording(tally->queue, &tally->stats);
        STAILQ_INSERT_HEAD(&tally->older, stats, next);
    }
    tally->stats = (struct stats){0};
    tally->has_stats = false;
    for (struct redis_request *request; (request = request_list_take(&tally->older));)
        redis_send(tally->queue->store->redis, request,
                   STAILQ_EMPTY(&tally->older) ? callback : NULL, owner);
}

static void start_interval(struct tally *tally);

static void on_flush(void *owner)
{
    struct tally *tally = owner;
    redis_callback *callback = tally->on_flushed;

    tally->on_flushed = NULL;
    close_results(tally);
    if (callback)
        STAILQ_CONCAT(&tally->older, &tally->recent);
    send_due(tally, callback, tally->flush_owner);
    STAILQ_CONCAT(&tally->older, &tally->recent);
    if (!STAILQ_EMPTY(&tally->older))
        start_interval(tally);
}

bool tally_flush(struct tally *tally, redis_callback *callback, void *owner)
{
    if (!timer_is_running(tally->flush))
        return false;
    tally->on_flushed = callback;
    tally->flush_owner = owner;
    timer_start_at(tally->flush, larger(tally->read_by_ms, monotonic_ms()));
    return true;
}

/* Flushes keep to a fixed beat, so that each step of the history gets the same number of them. */
static void start_interval(struct tally *tally)
{
    int64_t now_ms = monotonic_ms();

    tally->unix_offset_ms = unix_ms() - now_ms;
    timer_start_at(tally->flush, now_ms - now_ms % FLUSH_INTERVAL_MS + FLUSH_INTERVAL_MS);
}

static void add_wait(struct tally *tally, const struct job *job)
{
    int64_t due_ms;
    if (!payload_first_due_ms(&job->payload, &due_ms))
        return;

    int64_t wait_ms = job->started_ms + tally->unix_offset_ms - due_ms;
    if (wait_ms <= LONGEST_WAIT_MS)
        stats_add_time(&tally->stats.times[STATS_WAIT], larger(0, wait_ms));
}

void tally_add(struct tally *tally, const struct job *job, enum settle_result result)
{
    if (result == SETTLED_NOTHING || job->ending == ENDING_UNSTARTED)
        return;
    if (!timer_is_running(tally->flush))
        start_interval(tally);

    if (job->payload.flow.data)
        add_result(tally, job);
    tally->has_stats = true;
    tally->stats.outcomes[job_fate(job, result)]++;
    if (job->duration_ms < 0)
        return;
    stats_add_time(&tally->stats.times[STATS_RUN], job->duration_ms);
    /* A job that is released without using a try comes back as a first attempt. */
    if (job->attempt == 1 && job->verdict.uses_try)
        add_wait(tally, job);
}
