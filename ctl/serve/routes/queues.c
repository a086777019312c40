/* Routes for the queues as wholes: their state, their series, and pausing them. */
#include "ctl/serve/routes/routes.h"
#include "ctl/views/queue.h"

static json_t *app_store_json(const struct app_store_status *app)
{
    static const char *const states[] = {
        [APP_STORE_COUNTING] = "counting", [APP_STORE_OK] = "ok", [APP_STORE_AWAY] = "away"};

    if (!app)
        return json_null();
    return JSON_OBJECT_OF(
        {"state", json_string(states[app->state])},
        {"error", app->state == APP_STORE_AWAY ? json_c_text(app->problem.message) : json_null()});
}

static void add_overview(const struct exchange *exchange, const struct overview *overview)
{
    JSON_SET(exchange->reply, {"now_ms", json_count(overview->now_ms)},
             {"redis", json_c_text(redis_display(exchange->store->redis))},
             {"prefix", json_c_text(exchange->store->prefix)},
             {"is_read_only", json_boolean(exchange->is_read_only)},
             {"app_store", app_store_json(exchange->app)},
             {"is_down", json_boolean(overview->is_down)},
             {"workers", json_count(overview->worker_count)},
             {"busy_workers", json_count(overview->busy_worker_count)},
             {"silent_workers", json_count(overview->silent_count)});

    json_t *queues = exchange_add_list(exchange, "queues");
    for (size_t i = 0; i < overview->queue_count; i++)
        json_array_append_new(queues, queue_view(&overview->queues[i]));
}

int answer_overview(struct exchange *exchange, struct error *error)
{
    if (add_scheduler_state(exchange, error) < 0)
        return -1;
    return exchange_show_overview(exchange, add_overview, error);
}

static json_t *times_json(const struct stats_times *times)
{
    return JSON_OBJECT_OF({"count", json_count(times->count)},
                          {"sum_ms", json_count(times->sum_ms)},
                          {"longest_ms", json_count(times->longest_ms)});
}

static json_t *point_json(const struct stats *point)
{
    return JSON_OBJECT_OF({"done", json_count(point->outcomes[STATS_DONE])},
                          {"retried", json_count(point->outcomes[STATS_RETRIED])},
                          {"failed", json_count(point->outcomes[STATS_FAILED])},
                          {"wait", times_json(&point->times[STATS_WAIT])},
                          {"run", times_json(&point->times[STATS_RUN])});
}

int answer_series(struct exchange *exchange, struct error *error)
{
    size_t range = STATS_TEN_MINUTES;
    struct stats_series series;

    if (exchange_choice(exchange, "range", stats_range_names, &range, error) < 0 ||
        stats_read_series(exchange->store, exchange->queue_names, (enum stats_range)range, &series,
                          error) < 0)
        return -1;
    JSON_SET(exchange->reply, {"now_ms", json_count(series.now_ms)},
             {"first_ms", json_count(series.first_ms)}, {"step_ms", json_count(series.step_ms)});

    json_t *points = exchange_add_list(exchange, "points");
    for (size_t i = 0; i < series.count; i++)
        json_array_append_new(points, point_json(&series.points[i]));
    return 0;
}

static int set_paused(const struct exchange *exchange, bool is_paused, struct error *error)
{
    JSON_SET(exchange->reply, {"is_paused", json_boolean(is_paused)});
    return queues_set_paused(exchange->store, exchange->queue_names, is_paused ? PAUSE_FOREVER : 0,
                             error);
}

int answer_pause(struct exchange *exchange, struct error *error)
{
    return set_paused(exchange, true, error);
}

int answer_resume(struct exchange *exchange, struct error *error)
{
    return set_paused(exchange, false, error);
}
