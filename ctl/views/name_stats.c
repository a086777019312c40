#include "ctl/views/name_stats.h"

const struct column name_columns[] = {
    {"queue", "queue", CELL_PLAIN},
    {"job", "job", CELL_PLAIN},
    {"count", "count", CELL_PLAIN},
    {"done", "done", CELL_PLAIN},
    {"retried", "retried", CELL_PLAIN},
    {"failed", "failed", CELL_PLAIN},
    {"wait_median", "wait_median_ms", CELL_DURATION},
    {"wait_p95", "wait_p95_ms", CELL_DURATION},
    {"run_median", "run_median_ms", CELL_DURATION},
    {"run_p95", "run_p95_ms", CELL_DURATION},
    {0},
};

static json_t *figures_view(const struct figures *figures)
{
    const struct figures_times *wait = &figures->times[STATS_WAIT];
    const struct figures_times *run = &figures->times[STATS_RUN];

    return JSON_OBJECT_OF({"count", json_count(figures_attempt_count(figures))},
                          {"done", json_count(figures->outcomes[STATS_DONE])},
                          {"retried", json_count(figures->outcomes[STATS_RETRIED])},
                          {"failed", json_count(figures->outcomes[STATS_FAILED])},
                          {"wait_median_ms", json_count(figures_percentile(wait, 50))},
                          {"wait_p95_ms", json_count(figures_percentile(wait, 95))},
                          {"run_median_ms", json_count(figures_percentile(run, 50))},
                          {"run_p95_ms", json_count(figures_percentile(run, 95))});
}

static bool goes_before(const json_t *row, const json_t *other)
{
    return span_equals(json_get_text(row, "queue"), json_get_text(other, "queue")) &&
           json_get_count(row, "count") > json_get_count(other, "count");
}

static void add_row(void *owner, const struct name_stats *stats)
{
    const struct name_table *table = owner;
    if (table->takes && !table->takes(table->owner, stats->name))
        return;

    json_t *points = table->has_points ? json_array() : NULL;
    for (size_t i = 0; points && i < table->steps.count; i++)
        json_array_append_new(points, figures_view(&stats->points[i]));

    json_t *row = JSON_SET(figures_view(&stats->sum), {"queue", json_c_text(stats->queue->name)},
                           {"job", json_text(stats->name)}, {"points", points});
    size_t index = json_array_size(table->rows);
    while (index > 0 && goes_before(row, json_array_get(table->rows, index - 1)))
        index--;
    json_array_insert_new(table->rows, index, row);
}

int name_table_read(struct store *store, char *const *queues, struct name_table *table,
                    struct error *error)
{
    table->rows = json_array();
    return name_stats_read_range(store, queues, table->range, &table->steps, add_row, table, error);
}
