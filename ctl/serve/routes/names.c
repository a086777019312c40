/* The figures of each job name, for the page and for /metrics. */
#include "ctl/serve/routes/prometheus.h"
#include "ctl/serve/routes/routes.h"
#include "ctl/views/name_stats.h"

static bool is_named(const void *wanted, struct span name)
{
    return span_equals(name, span_of(wanted));
}

int answer_names(struct exchange *exchange, struct error *error)
{
    const char *job = exchange_text(exchange, "job");
    size_t range = STATS_TEN_MINUTES;

    if (exchange_choice(exchange, "range", stats_range_names, &range, error) < 0)
        return -1;

    struct name_table table = {(enum stats_range)range, job ? is_named : NULL, job,
                               .has_points = job || exchange_text(exchange, "series")};
    int status = name_table_read(exchange->store, exchange->queue_names, &table, error);
    JSON_SET(exchange->reply, {"now_ms", json_count(table.steps.now_ms)},
             {"first_ms", json_count(table.steps.first_ms)},
             {"step_ms", json_count(table.steps.step_ms)}, {"items", table.rows});
    return status;
}

struct families {
    struct family attempts, times[STATS_MEASURE_COUNT];
};

static void add_samples(void *owner, const struct name_stats *stats)
{
    const struct families *families = owner;

    add_outcome_counts(families->attempts, stats->queue->name, stats->name, stats->sum.outcomes);
    for (enum stats_measure measure = 0; measure < STATS_MEASURE_COUNT; measure++) {
        struct stats_times times = figures_coarse_times(&stats->sum.times[measure]);
        add_histogram(families->times[measure], stats->queue->name, stats->name, &times);
    }
}

int add_name_metrics(struct exchange *exchange, struct error *error)
{
    struct buffer texts[1 + STATS_MEASURE_COUNT] = {0};
    struct families families = {
        add_family(&texts[0], "job_attempts_total", "counter",
                   "Attempts, by job name and outcome."),
        .times[STATS_WAIT] =
            add_family(&texts[1], "job_wait_seconds", "histogram",
                       "From when a job was due until its first attempt, by name."),
        .times[STATS_RUN] = add_family(&texts[2], "job_run_seconds", "histogram",
                                       "How long attempts ran, by job name."),
    };
    int status = name_stats_read_totals(exchange->store, exchange->queue_names, add_samples,
                                        &families, error);

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_add(exchange->out, buffer_span(&texts[i]));
        buffer_free(&texts[i]);
    }
    return status;
}
