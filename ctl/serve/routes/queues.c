/* Routes for the queues as wholes: their state, their history, and pausing them. */
#include "ctl/serve/exchange.h"

static double mean_ms(const struct stats_times *times)
{
    return times->count > 0 ? (double)times->sum_ms / (double)times->count : -1;
}

static void add_queue(struct buffer *out, const struct queue_glance *queue)
{
    json_open(out, NULL, '{');
    json_add_text(out, "name", span_of(queue->name));
    json_add_count(out, "ready", queue->counts.ready);
    json_add_count(out, "delayed", queue->counts.delayed);
    json_add_count(out, "reserved", queue->counts.reserved);
    json_add_count(out, "failed", queue->counts.failed);
    json_add_count(out, "app_failed", queue->app_failed);
    json_add_count(out, "last_failed_ms", queue->counts.last_failed_ms);
    json_add_flag(out, "is_paused", queue->counts.is_paused);
    json_add_count(out, "rate_limit", queue->counts.limits.rate);
    json_add_count(out, "rate_period_ms", queue->counts.limits.period_ms);
    json_add_count(out, "concurrency_limit", queue->counts.limits.concurrency);
    json_add_count(out, "batches", queue->counts.batches);
    json_add_count(out, "oldest_wait_ms", queue->oldest_wait_ms);
    json_add_count(out, "workers", queue->worker_count);
    json_add_real(out, "done_rate", stats_rate(&queue->stats, STATS_DONE));
    json_add_real(out, "failure_rate", stats_rate(&queue->stats, STATS_FAILED));
    json_add_real(out, "run_ms", mean_ms(&queue->stats.recent.times[STATS_RUN]));
    json_close(out, '}');
}

static void add_overview(const struct exchange *exchange, const struct glance *glance)
{
    struct buffer *out = exchange->out;

    json_add_count(out, "now_ms", glance->now_ms);
    json_add_text(out, "redis", span_of(redis_display(exchange->store->redis)));
    json_add_text(out, "prefix", span_of(exchange->store->prefix));
    json_add_flag(out, "is_read_only", exchange->is_read_only);
    json_add_flag(out, "is_down", glance->is_down);
    json_add_count(out, "workers", glance->worker_count);
    json_add_count(out, "silent_workers", glance->silent_count);
    json_open(out, "queues", '[');
    for (size_t i = 0; i < glance->queue_count; i++)
        add_queue(out, &glance->queues[i]);
    json_close(out, ']');
}

int answer_overview(struct exchange *exchange, struct error *error)
{
    struct glance glance;
    int status = exchange_glance(exchange, &glance, error);

    if (status == 0)
        add_overview(exchange, &glance);
    glance_free(&glance);
    return status;
}

static void add_times(struct buffer *out, const char *name, const struct stats_times *times)
{
    json_open(out, name, '{');
    json_add_count(out, "count", times->count);
    json_add_count(out, "sum_ms", times->sum_ms);
    json_add_count(out, "longest_ms", times->longest_ms);
    json_close(out, '}');
}

static void add_history(struct buffer *out, const struct stats_history *history)
{
    json_add_count(out, "now_ms", history->now_ms);
    json_add_count(out, "first_ms", history->first_ms);
    json_add_count(out, "step_ms", history->step_ms);
    json_open(out, "points", '[');
    for (const struct stats *point = history->points; point < history->points + history->count;
         point++) {
        json_open(out, NULL, '{');
        json_add_count(out, "done", point->outcomes[STATS_DONE]);
        json_add_count(out, "retried", point->outcomes[STATS_RETRIED]);
        json_add_count(out, "failed", point->outcomes[STATS_FAILED]);
        add_times(out, "wait", &point->times[STATS_WAIT]);
        add_times(out, "run", &point->times[STATS_RUN]);
        json_close(out, '}');
    }
    json_close(out, ']');
}

int answer_history(struct exchange *exchange, struct error *error)
{
    static const char *const ranges[STATS_RANGE_COUNT + 1] = {"10m", "2h", "1d", "7d"};
    size_t range = STATS_TEN_MINUTES;
    struct stats_history history;

    if (exchange_choice(exchange, "range", ranges, &range, error) < 0 ||
        stats_read_history(exchange->store, exchange->queue_names, (enum stats_range)range,
                           &history, error) < 0)
        return -1;
    add_history(exchange->out, &history);
    return 0;
}

int answer_pause(struct exchange *exchange, struct error *error)
{
    return queues_set_paused(exchange->store, exchange->queue_names, true, error);
}

int answer_resume(struct exchange *exchange, struct error *error)
{
    return queues_set_paused(exchange->store, exchange->queue_names, false, error);
}
