/* /metrics, in Prometheus's text format. */
#include "core/store/fleet/server_info.h"
#include "ctl/serve/routes/prometheus.h"
#include "ctl/serve/routes/routes.h"

#define FOR_EACH_QUEUE(queue, overview)                                                            \
    for (const struct queue_overview *(queue) = (overview)->queues;                                \
         (queue) && (queue) < (overview)->queues + (overview)->queue_count; (queue)++)

static void add_state(struct family jobs, const struct queue_overview *queue, const char *state,
                      int64_t count)
{
    ADD(jobs, .queue = queue->name, .label = "state", .text = state, .value = count);
}

static void add_queue_gauges(struct buffer *out, const struct overview *overview)
{
    struct family family = add_family(out, "jobs", "gauge", "Jobs in each state.");
    FOR_EACH_QUEUE (row, overview) {
        add_state(family, row, "ready", row->counts.ready);
        add_state(family, row, "delayed", row->counts.delayed);
        add_state(family, row, "reserved", row->counts.reserved);
        add_state(family, row, "failed", row->counts.failed);
    }

    family = add_family(out, "oldest_wait_seconds", "gauge", "How long the next job has waited.");
    FOR_EACH_QUEUE (row, overview)
        if (row->oldest_wait_ms >= 0)
            ADD(family, .queue = row->name, .value = row->oldest_wait_ms, .is_ms = true);

    family = add_family(out, "queue_paused", "gauge", "1 while the queue is paused.");
    FOR_EACH_QUEUE (row, overview)
        ADD(family, .queue = row->name, .value = row->counts.is_paused);

    family = add_family(out, "unfinished_batches", "gauge", "Batches that are open or running.");
    FOR_EACH_QUEUE (row, overview)
        ADD(family, .queue = row->name, .value = row->counts.batches);

    family = add_family(out, "queue_workers", "gauge", "Live workers that serve the queue.");
    FOR_EACH_QUEUE (row, overview)
        ADD(family, .queue = row->name, .value = row->worker_count);
}

static void add_outcomes(struct buffer *out, const struct overview *overview)
{
    struct family family = add_family(out, "attempts_total", "counter", "Attempts, by outcome.");

    FOR_EACH_QUEUE (row, overview)
        add_outcome_counts(family, row->name, NO_SPAN, row->stats.totals.outcomes);
}

static void add_histograms(struct buffer *out, const struct overview *overview)
{
    struct family family = add_family(out, "wait_seconds", "histogram",
                                      "From when a job was due until its first attempt.");
    FOR_EACH_QUEUE (row, overview)
        add_histogram(family, row->name, NO_SPAN, &row->stats.totals.times[STATS_WAIT]);

    family = add_family(out, "run_seconds", "histogram", "How long attempts ran.");
    FOR_EACH_QUEUE (row, overview)
        add_histogram(family, row->name, NO_SPAN, &row->stats.totals.times[STATS_RUN]);
}

static void add_fleet(struct buffer *out, const struct overview *overview)
{
    add_gauge(out, "workers", "Live workers.", overview->worker_count);
    add_gauge(out, "silent_workers", "Workers that have lately stopped reporting.",
              overview->silent_count);
    add_gauge(out, "slots", "Jobs that live workers can run at once.", overview->slot_count);
    add_gauge(out, "busy_slots", "Jobs that live workers are running.", overview->busy_count);
    add_gauge(out, "memory_bytes", "Memory of live workers and their handlers.",
              overview->memory_bytes);
    add_gauge(out, "maintenance", "1 between queue-ctl down and up.", overview->is_down);
}

static void add_metrics(const struct exchange *exchange, const struct overview *overview)
{
    add_queue_gauges(exchange->out, overview);
    add_outcomes(exchange->out, overview);
    add_histograms(exchange->out, overview);
    add_fleet(exchange->out, overview);
    if (exchange->app)
        add_gauge(exchange->out, "app_store_away",
                  "1 while the application's failed jobs cannot be counted.",
                  exchange->app->state == APP_STORE_AWAY);
}

struct memory_families {
    struct family used;
    struct family max;
};

static void add_server(void *owner, const struct server_memory *memory)
{
    const struct memory_families *families = owner;

    ADD(families->used, .label = "server", .text = memory->server, .value = memory->used_bytes);
    ADD(families->max, .label = "server", .text = memory->server, .value = memory->max_bytes);
}

/* A Redis that keeps INFO from its clients still has all the other series. */
static void add_redis_memory(const struct exchange *exchange)
{
    struct buffer max = {0};
    struct memory_families families = {
        add_family(exchange->out, "redis_used_memory_bytes", "gauge",
                   "Memory that a primary uses."),
        add_family(&max, "redis_max_memory_bytes", "gauge", "Its maxmemory; 0 for no limit."),
    };

    server_info_walk_memory(exchange->store, add_server, &families, &(struct error){0});
    buffer_add(exchange->out, buffer_span(&max));
    buffer_free(&max);
}

int answer_metrics(struct exchange *exchange, struct error *error)
{
    if (add_name_metrics(exchange, error) < 0 ||
        exchange_show_overview(exchange, add_metrics, error) < 0)
        return -1;
    add_redis_memory(exchange);
    return add_task_metrics(exchange, error);
}
