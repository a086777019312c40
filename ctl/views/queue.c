#include "ctl/views/queue.h"

#include "ctl/views/group.h"

#define COUNT_COLUMNS                                                                              \
    {"queue", "name", CELL_PLAIN}, {"ready", "ready", CELL_PLAIN},                                 \
        {"delayed", "delayed", CELL_PLAIN}, {"reserved", "reserved", CELL_PLAIN},                  \
        {"failed", "failed", CELL_PLAIN},                                                          \
    {                                                                                              \
        "paused", "is_paused", CELL_PLAIN                                                          \
    }
#define LIMIT_COLUMNS                                                                              \
    {"max_rate", "max_rate", CELL_PLAIN},                                                          \
    {                                                                                              \
        "max_running", "max_running", CELL_PLAIN                                                   \
    }

const struct column queue_count_columns[] = {COUNT_COLUMNS, {0}};
const struct column queue_limit_columns[] = {
    {"queue", "name", CELL_PLAIN},
    LIMIT_COLUMNS,
    {"by", "by", CELL_PLAIN},
    {"group_rate", "group_max_rate", CELL_PLAIN},
    {"group_running", "group_max_running", CELL_PLAIN},
    {"ordered", "is_ordered", CELL_PLAIN},
    {"keep_done", "keep_ms", CELL_DURATION},
    {"keep_size", "keep_bytes", CELL_SIZE},
    {"done_since", "since_ms", CELL_TIME},
    {0},
};
const struct column queue_status_columns[] = {
    COUNT_COLUMNS,
    {"wait", "oldest_wait_ms", CELL_DURATION},
    {"done_per_second", "done_rate", CELL_RATE},
    {"workers", "workers", CELL_PLAIN},
    {"batches", "batches", CELL_PLAIN},
    LIMIT_COLUMNS,
    {0},
};

static json_t *mean_ms(const struct stats_times *times)
{
    return times->count > 0 ? json_real((double)times->sum_ms / (double)times->count) : json_null();
}

json_t *queue_view(const struct queue_overview *queue)
{
    const struct queue_counts *counts = &queue->counts;

    return JSON_OBJECT_OF(
        {"name", json_c_text(queue->name)}, {"ready", json_count(counts->ready)},
        {"delayed", json_count(counts->delayed)}, {"reserved", json_count(counts->reserved)},
        {"failed", json_count(counts->failed)}, {"app_failed", json_count(queue->app_failed)},
        {"app_until", json_count(queue->app_until)},
        {"last_failed_ms", json_count(counts->last_failed_ms)},
        {"is_paused", json_boolean(counts->is_paused)},
        {"resumes_in_ms", counts->resumes_in_ms > 0 ? json_count(counts->resumes_in_ms) : NULL},
        {"by", *counts->by ? json_c_text(counts->by) : NULL},
        {"rate_limit", json_count(counts->limits.rate)},
        {"rate_period_ms", json_count(counts->limits.period_ms)},
        {"concurrency_limit", json_count(counts->limits.concurrency)},
        {"batches", json_count(counts->batches)},
        {"oldest_wait_ms", json_count(queue->oldest_wait_ms)},
        {"workers", json_count(queue->worker_count)},
        {"busy_workers", json_count(queue->busy_worker_count)},
        {"lapsed", json_count(queue->lapsed)},
        {"done_rate", json_real(stats_rate(&queue->stats, STATS_DONE))},
        {"failure_rate", json_real(stats_rate(&queue->stats, STATS_FAILED))},
        {"run_ms", mean_ms(&queue->stats.recent.times[STATS_RUN])});
}

json_t *queue_row(const struct queue_overview *queue)
{
    const struct queue_counts *counts = &queue->counts;

    return JSON_SET(queue_view(queue), {"max_rate", rate_limit_view(&counts->limits)},
                    {"max_running", concurrency_limit_view(&counts->limits)},
                    {"group_max_rate", rate_limit_view(&counts->group_limits)},
                    {"group_max_running", concurrency_limit_view(&counts->group_limits)},
                    {"is_ordered", json_boolean(counts->is_ordered)});
}

int queue_add_row(void *table, const struct store_queue *queue, const struct queue_counts *counts,
                  UNUSED struct error *error)
{
    table_add(table, queue_row(&(struct queue_overview){.name = queue->name, .counts = *counts}));
    return 0;
}
