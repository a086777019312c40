#include "worker/tally.h"

#include "core/app/clock.h"
#include "core/store/remains.h"

#include <stdlib.h>

enum {
    FLUSH_INTERVAL_MS = 1000,
    /* In one call. */
    MOST_RESULTS = 250,
    ENOUGH_RESULT_BYTES = 512 << 10,
};

/* A `createdAt` from longer ago is more likely a wrong unit or clock than a wait. */
static const int64_t LONGEST_WAIT_MS = INT64_C(366) * 86400 * 1000;

struct tally {
    const struct store_queue *queue;
    struct stats stats;
    struct timer *flush; /* runs while `stats` has anything */
    int64_t unix_offset_ms;
    struct redis_request *results; /* or NULL */
    size_t result_bytes;
};

static void on_flush(void *owner);

struct tally *tally_new(struct event_base *base, const struct store_queue *queue)
{
    struct tally *tally = allocate(1, sizeof *tally);

    tally->queue = queue;
    tally->flush = timer_new(base, on_flush, tally);
    return tally;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    timer_free(tally->flush);
    redis_request_free(tally->results);
    free(tally);
}

static void send_results(struct tally *tally, redis_callback *callback, void *owner)
{
    redis_send(tally->queue->store->redis, tally->results, callback, owner);
    tally->results = NULL;
    tally->result_bytes = 0;
}

static void add_result(struct tally *tally, const struct job *job)
{
    remains_add_result(&tally->results, tally->queue, &job->payload);
    if (!tally->results)
        return;
    tally->result_bytes += job->result.size;
    if (tally->results->key_count >= MOST_RESULTS || tally->result_bytes >= ENOUGH_RESULT_BYTES)
        send_results(tally, NULL, NULL);
}

static void send_stats(struct tally *tally, redis_callback *callback, void *owner)
{
    const struct store_queue *queue = tally->queue;

    redis_send(queue->store->redis, stats_recording(queue, &tally->stats),
               tally->results ? NULL : callback, owner);
    if (tally->results)
        send_results(tally, callback, owner);
    tally->stats = (struct stats){0};
    timer_stop(tally->flush);
}

static void on_flush(void *owner)
{
    send_stats(owner, NULL, NULL);
}

bool tally_flush(struct tally *tally, redis_callback *callback, void *owner)
{
    if (!timer_is_running(tally->flush))
        return false;
    send_stats(tally, callback, owner);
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
    tally->stats.outcomes[job_fate(job, result)]++;
    if (job->duration_ms < 0)
        return;
    stats_add_time(&tally->stats.times[STATS_RUN], job->duration_ms);
    /* A job that is released without using a try comes back as a first attempt. */
    if (job->attempt == 1 && job->verdict.uses_try)
        add_wait(tally, job);
}
