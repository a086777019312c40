/* status: how each queue is doing. */
#include "base/clock.h"
#include "core/report/app_failed_counts.h"
#include "ctl/verbs/verb.h"
#include "ctl/views/queue.h"

#include <stdio.h>
#include <unistd.h>

enum {
    /* Finding queues scans the keys, so --watch does it only this often. */
    SEARCH_INTERVAL_MS = 10000,
    MIN_INTERVAL_MS = 100,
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

/* Like chosen_queues, but it also refreshes the counts of the application's failed jobs. */
static char **status_queues(const struct invocation *call, struct app_failed_counts *app_counts,
                            struct error *error)
{
    char **queues = chosen_queues(call, NULL, error);

    if (!queues)
        return NULL;
    app_failed_counts_refresh(app_counts, call->store);
    return call->queues ? queues : app_failed_counts_add_queues(app_counts, call->store, queues);
}

static int print_status(const struct invocation *call, char *const *queues,
                        const struct app_failed_counts *app_counts, struct error *error)
{
    struct table *table = table_new(queue_status_columns, call->is_json);
    struct overview overview;
    int status = overview_read(call->store, queues, &overview, error);

    app_failed_counts_apply(app_counts, call->store, &overview);
    for (size_t i = 0; status == 0 && i < overview.queue_count; i++)
        table_add(table, queue_row(&overview.queues[i]));
    if (status == 0)
        status = overview_check(&overview, error);
    table_finish(table, status == 0 ? "No queue has jobs." : NULL);
    if (overview.is_down && !call->is_json)
        puts("\nIn maintenance mode: workers and tasks are held until `queue-ctl up`.");
    overview_free(&overview);
    return status;
}

/* Goes on through an outage of Redis, and ends when stdout is closed. */
static int watch(const struct invocation *call, int64_t interval_ms)
{
    bool is_screen = isatty(STDOUT_FILENO) && !call->is_json;
    char **queues = NULL;
    struct app_failed_counts app_counts = {0};
    int64_t next_search_ms = 0;
    struct error error;

    for (; !ferror(stdout); verb_sleep(call, interval_ms)) {
        if (!queues || monotonic_ms() >= next_search_ms) {
            texts_free(queues);
            queues = status_queues(call, &app_counts, &error);
            next_search_ms = monotonic_ms() + (queues && *queues ? SEARCH_INTERVAL_MS : 0);
        }
        output_write(span_of(is_screen ? CLEAR_SCREEN : ""));
        bool has_failed = !queues || print_status(call, queues, &app_counts, &error) < 0;
        output_write(span_of(is_screen || call->is_json ? "" : "\n"));
        fflush(stdout);
        if (has_failed)
            error_report(&error);
    }
    json_decref(app_counts.rows);
    texts_free(queues);
    return 0;
}

static int run_status(const struct invocation *call, struct error *error)
{
    const struct status_settings *settings = call->settings;

    if (settings->watches)
        return watch(call, larger(settings->interval_ms, MIN_INTERVAL_MS));

    struct app_failed_counts app_counts = {0};
    char **queues = status_queues(call, &app_counts, error);
    int status = queues ? print_status(call, queues, &app_counts, error) : -1;
    json_decref(app_counts.rows);
    texts_free(queues);
    return status;
}

const struct verb verb_status = {
    .syntax.name = "status",
    .syntax.summary = "Show each queue's counts, wait and throughput",
    .syntax.details =
        "WAIT is that of the next job in line. DONE PER SECOND is over the last minute. "
        "BATCHES are the unfinished ones, and MAX RATE and MAX RUNNING the limits.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .syntax.tables = {&status_options},
    .settings = &(struct status_settings){.interval_ms = 1000},
    .run = run_status,
};
