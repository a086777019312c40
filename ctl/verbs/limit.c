/* limit: how fast, and how many at once, all workers together may run a queue's jobs. */
#include "base/units.h"
#include "core/startup/location.h"
#include "ctl/verbs/retention.h"
#include "ctl/views/queue.h"

enum {
    MAX_ALLOWED = 1000000000,
    MAX_PERIOD_DAYS = 366,
};

struct limit_settings {
    struct queue_limits limits; /* first, as limit_options fills it */
    struct retention retention;
};

static bool is_none(const char *text)
{
    return strcmp(text, "none") == 0;
}

static int check_count(int64_t count, struct error *error)
{
    if (count == 0)
        return fail(error, EX_USAGE, "say \"none\" for no limit, or use `queue-ctl pause`");
    return count <= MAX_ALLOWED ? 0 : fail(error, EX_USAGE, "it can be %d at most", MAX_ALLOWED);
}

static int read_concurrency(const char *text, void *field, struct error *error)
{
    int64_t *count = field;

    *count = 0;
    if (is_none(text))
        return 0;
    return option_count(text, count, error) < 0 ? -1 : check_count(*count, error);
}

static int read_rate(const char *text, void *field, struct error *error)
{
    struct queue_limits *limits = field;
    struct span period = span_of(text);
    struct span count;

    limits->rate = 0;
    if (is_none(text))
        return 0;
    span_split(&period, '/', &count);
    if (period.size == 0 || !span_to_count(span_trim(count), &limits->rate))
        return fail(error, EX_USAGE, "\"%s\" is not N/DURATION, as in 100/1m or 5/s", text);

    struct buffer duration = {0};
    period = span_trim(period);
    buffer_add(&duration, period.size > 0 && *period.data > '9' ? SPAN("1") : NO_SPAN);
    buffer_add(&duration, period);
    int status = duration_parse(buffer_span(&duration), &limits->period_ms, error);
    buffer_free(&duration);
    if (status < 0 || check_count(limits->rate, error) < 0)
        return -1;
    if (limits->period_ms < 1 || limits->period_ms > MAX_PERIOD_DAYS * INT64_C(86400000))
        return fail(error, EX_USAGE, "the period must be from 1ms to %dd", MAX_PERIOD_DAYS);
    return 0;
}

static const struct option_table limit_options = {
    "Across all workers:",
    (const struct option_spec[]){
        {"rate", "N/DURATION", read_rate, 0,
         "Start N jobs at most in any DURATION, as in 100/1m; or none", 0},
        {"concurrency", "N", read_concurrency, offsetof(struct queue_limits, concurrency),
         "Run N jobs at most at once; or none", 0},
        {0},
    },
};

static const struct option_table retention_options = {
    "The history of done jobs:",
    (const struct option_spec[]){
        {"keep-done", "DURATION", read_keep_done, offsetof(struct limit_settings, retention.keep_ms),
         "Keep them this long (at first: 24h); or none", 0},
        {"keep-size", "SIZE", read_keep_size, offsetof(struct limit_settings, retention.keep_bytes),
         "Keep them in this much memory at most (at first: 4MB); or none", 0},
        {0},
    },
};

struct limit_table {
    struct table *table;
    json_t *retentions;
};

static int add_row(void *owner, const struct store_queue *queue, const struct queue_counts *counts,
                   UNUSED struct error *error)
{
    const struct limit_table *limits = owner;
    json_t *row = queue_row(&(struct queue_overview){.name = queue->name, .counts = *counts});

    json_object_update(row, json_object_get(limits->retentions, queue->name));
    table_add(limits->table, row);
    return 0;
}

static int show_limits(const struct invocation *call, char *const *names, struct error *error)
{
    struct limit_table limits = {table_new(queue_limit_columns, call->is_json),
                                 retention_rows(call->store, names, error)};
    int status = limits.retentions ? queues_count(call->store, names, add_row, &limits, error) : -1;

    json_decref(limits.retentions);
    table_finish(limits.table, status == 0 ? "No queue has limits." : NULL);
    return status;
}

static int run_limit(const struct invocation *call, struct error *error)
{
    const struct limit_settings *settings = call->settings;
    const struct queue_limits *limits = &settings->limits;
    bool changes_any = limits->rate >= 0 || limits->concurrency >= 0;
    bool changes_history = settings->retention.keep_ms >= 0 || settings->retention.keep_bytes >= 0;
    char **names = chosen_queues(
        call, changes_any || changes_history ? location_queues(call->store->app, NULL) : NULL, error);

    if (!names)
        return -1;

    int status = changes_any ? queues_set_limits(call->store, names, *limits, error) : 0;
    if (status == 0 && changes_history)
        status = done_jobs_set_retention(call->store, names, settings->retention, error);
    if (status == 0)
        status = show_limits(call, names, error);
    texts_free(names);
    return status;
}

const struct verb verb_limit = {
    .syntax.name = "limit",
    .syntax.summary = "Set or show a queue's limits, and how long it keeps done jobs",
    .syntax.details =
        "Without --queue it sets those of the queue \"default\", or shows all. A limit that "
        "is not given stays as it is. Jobs wait for a limit in their order, and use no try.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .syntax.tables = {&limit_options, &retention_options},
    .settings = &(struct limit_settings){{.rate = -1, .concurrency = -1}, {-1, -1}},
    .run = run_limit,
};
