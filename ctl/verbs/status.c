/* status and monitor: how each queue is doing. */
#include "base/clock.h"
#include "core/report/app_failed_count.h"
#include "ctl/verb.h"
#include "ctl/views/queue.h"

#include <stdio.h>
#include <unistd.h>

enum {
    /* Finding queues scans the keys, so --watch does it only this often. */
    SEARCH_INTERVAL_MS = 10000,
    SHORTEST_INTERVAL_MS = 100,
    DEFAULT_MAX_JOBS = 1000, /* as for `artisan queue:monitor` */
};

#define CLEAR_SCREEN "\x1b[H\x1b[J"

struct status_settings {
    bool watches;
    int64_t interval_ms;
};

static const struct option_table status_options = {
    "Watching:",
    (const struct option_spec[]){
        {"watch", NULL, option_switch, offsetof(struct status_settings, watches),
         "Show it again and again, until interrupted", 'w'},
        {"interval", "DURATION", option_duration, offsetof(struct status_settings, interval_ms),
         "How often (default: 1s)", 0},
        {0},
    },
};

/* As chosen_queues, and brings the tally up to date. */
static char **status_queues(const struct invocation *call, struct app_tally *tally,
                            struct error *error)
{
    char **queues = chosen_queues(call, NULL, error);

    if (!queues)
        return NULL;
    app_tally_refresh(tally, call->store);
    return call->queues ? queues : app_tally_add_queues(tally, call->store, queues);
}

static int print_status(const struct invocation *call, char *const *queues,
                        const struct app_tally *tally, struct error *error)
{
    struct table *table = table_new(queue_status_columns, call->is_json);
    struct glance glance;
    int status = glance_take(call->store, queues, &glance, error);

    app_tally_add_counts(tally, call->store, &glance);
    for (size_t i = 0; status == 0 && i < glance.queue_count; i++)
        table_add(table, queue_row(&glance.queues[i]));
    if (status == 0)
        status = glance_check(&glance, error);
    table_finish(table, status == 0 ? "No queue has jobs." : NULL);
    if (glance.is_down && !call->is_json)
        puts("\nIn maintenance mode: workers and tasks are held until `queue-ctl up`.");
    glance_free(&glance);
    return status;
}

/* Outlasts an outage, and ends when its reader has left. */
static int watch(const struct invocation *call, int64_t interval_ms)
{
    bool is_screen = isatty(STDOUT_FILENO) && !call->is_json;
    char **queues = NULL;
    struct app_tally tally = {0};
    int64_t next_search_ms = 0;
    struct error error;

    for (; !ferror(stdout); verb_sleep(call, interval_ms)) {
        if (!queues || monotonic_ms() >= next_search_ms) {
            texts_free(queues);
            queues = status_queues(call, &tally, &error);
            next_search_ms = monotonic_ms() + (queues && *queues ? SEARCH_INTERVAL_MS : 0);
        }
        output_write(span_of(is_screen ? CLEAR_SCREEN : ""));
        bool has_failed = !queues || print_status(call, queues, &tally, &error) < 0;
        output_write(span_of(is_screen || call->is_json ? "" : "\n"));
        fflush(stdout);
        if (has_failed)
            error_report(&error);
    }
    app_tally_free(&tally);
    texts_free(queues);
    return 0;
}

static int run_status(const struct invocation *call, struct error *error)
{
    const struct status_settings *settings = call->settings;

    if (settings->watches)
        return watch(call, larger(settings->interval_ms, SHORTEST_INTERVAL_MS));

    struct app_tally tally = {0};
    char **queues = status_queues(call, &tally, error);
    int status = queues ? print_status(call, queues, &tally, error) : -1;
    app_tally_free(&tally);
    texts_free(queues);
    return status;
}

const struct verb verb_status = {
    .name = "status",
    .summary = "Show each queue's counts, wait and throughput",
    .details = "WAIT is that of the next job in line. DONE PER SECOND is over the last minute. "
               "BATCHES are the unfinished ones, and MAX RATE and MAX RUNNING the limits.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .options = OPTIONS(&status_options),
    .settings = &(struct status_settings){.interval_ms = 1000},
    .run = run_status,
};

struct monitor_settings {
    int64_t max_jobs;
    int64_t longest_wait_ms;
};

static const struct option_table monitor_options = {
    "When to alert:",
    (const struct option_spec[]){
        {"max", "N", option_positive, offsetof(struct monitor_settings, max_jobs),
         "A queue has this many ready, delayed and reserved jobs (default: 1000, unless "
         "--max-wait is given)",
         0},
        {"max-wait", "DURATION", option_duration,
         offsetof(struct monitor_settings, longest_wait_ms),
         "Its next job has waited longer than this", 0},
        {0},
    },
};

struct monitoring {
    struct monitor_settings limits;
    struct table *table;
    struct buffer alerts;
};

static void monitor_queue(struct monitoring *monitoring, const struct queue_glance *queue)
{
    int64_t size = queue_counts_unfinished(&queue->counts);
    int64_t wait_ms = queue->oldest_wait_ms;
    const char *alert = size >= monitoring->limits.max_jobs            ? "too many jobs"
                        : wait_ms > monitoring->limits.longest_wait_ms ? "too long a wait"
                                                                       : NULL;
    table_add(monitoring->table, JSON_SET(queue_view(queue), {"size", json_count(size)},
                                          {"alert", json_c_text(alert)}));
    if (alert)
        buffer_printf(&monitoring->alerts, "%s%s has %s", monitoring->alerts.size ? "; " : "",
                      queue->name, alert);
}

static int monitor_queues(const struct invocation *call, struct monitoring *monitoring,
                          struct error *error)
{
    char **queues = chosen_queues(call, NULL, error);
    if (!queues)
        return -1;

    struct glance glance;
    int status = glance_at_queues(call->store, queues, &glance, error);
    for (size_t i = 0; i < glance.queue_count; i++)
        monitor_queue(monitoring, &glance.queues[i]);
    if (status == 0)
        status = glance_check(&glance, error);
    glance_free(&glance);
    texts_free(queues);
    return status;
}

static int run_monitor(const struct invocation *call, struct error *error)
{
    static const struct column columns[] = {
        {"queue", "name", CELL_PLAIN},
        {"size", "size", CELL_PLAIN},
        {"wait", "oldest_wait_ms", CELL_DURATION},
        {"alert", "alert", CELL_OPTIONAL},
        {0},
    };
    struct monitoring monitoring = {
        *(const struct monitor_settings *)call->settings, table_new(columns, call->is_json), {0}};

    if (monitoring.limits.max_jobs == NEVER && monitoring.limits.longest_wait_ms == NEVER)
        monitoring.limits.max_jobs = DEFAULT_MAX_JOBS;

    int status = monitor_queues(call, &monitoring, error);
    table_finish(monitoring.table, status == 0 ? "No queue has jobs." : NULL);
    if (status == 0 && monitoring.alerts.size > 0)
        status = fail(error, EX_CHECK_FAILED, "%s", buffer_text(&monitoring.alerts));
    buffer_free(&monitoring.alerts);
    return status;
}

const struct verb verb_monitor = {
    .name = "monitor",
    .summary = "Exit 1 if a queue is too long or too slow",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .options = OPTIONS(&monitor_options),
    .settings = &(struct monitor_settings){NEVER, NEVER},
    .run = run_monitor,
};
