/* monitor: an exit status for alerts about queues, Redis and tasks. */
#include "base/clock.h"
#include "base/text.h"
#include "core/report/task_walk.h"
#include "core/store/fleet/server_info.h"
#include "ctl/verbs/verb.h"
#include "ctl/views/queue.h"

#include <inttypes.h>

enum {
    DEFAULT_MAX_JOBS = 1000 /* as for `artisan queue:monitor` */
};

/* A limit that is not given is NEVER, and `min_workers` 0. */
struct monitor_settings {
    int64_t max_jobs;
    int64_t longest_wait_ms;
    int64_t min_workers;
    int64_t max_memory_percent;
    int64_t max_late_ms;
    bool checks_misses;
    bool checks_failures;
};

static int option_percent(const char *text, void *field, struct error *error)
{
    struct span number = span_of(text);
    int64_t *percent = field;

    number.size -= span_ends_with(number, SPAN("%"));
    if (!span_to_count(number, percent) || *percent < 1 || *percent > 100)
        return fail(error, EX_USAGE, "\"%s\" is not a percentage from 1%% to 100%%", text);
    return 0;
}

#define FIELD(name) offsetof(struct monitor_settings, name)

static const struct option_table monitor_options = {
    "When to alert:",
    (const struct option_spec[]){
        {"max", "N", option_positive, FIELD(max_jobs),
         "A queue has this many ready, delayed and reserved jobs (default: 1000, unless another "
         "of these flags is given)",
         0},
        {"max-wait", "DURATION", option_duration, FIELD(longest_wait_ms),
         "A queue's next job has waited longer than this", 0},
        {"min-workers", "N", option_positive, FIELD(min_workers),
         "A queue has jobs and fewer workers than this, and is not paused", 0},
        {"max-memory", "PERCENT", option_percent, FIELD(max_memory_percent),
         "A Redis server uses this much of its maxmemory", 0},
        {"max-late", "DURATION", option_duration, FIELD(max_late_ms),
         "A task has been due for longer than this, and has not started", 0},
        {"missed-tasks", NULL, option_switch, FIELD(checks_misses), "A task's last run was missed",
         0},
        {"failed-tasks", NULL, option_switch, FIELD(checks_failures),
         "A task's last run failed or was lost", 0},
        {0},
    },
};

struct monitor {
    const struct invocation *call;
    struct monitor_settings limits;
    struct buffer alerts;
    size_t task_count;
};

static bool checks_tasks(const struct monitor_settings *limits)
{
    return limits->max_late_ms != NEVER || limits->checks_misses || limits->checks_failures;
}

static bool checks_queues(const struct monitor_settings *limits)
{
    return limits->max_jobs != NEVER || limits->longest_wait_ms != NEVER || limits->min_workers > 0;
}

/* Returns the buffer, for the caller to add a clause. */
static struct buffer *begin_alert(struct monitor *monitor)
{
    if (monitor->alerts.size > 0)
        buffer_add(&monitor->alerts, SPAN("; "));
    return &monitor->alerts;
}

static const char *alert_of_queue(const struct monitor_settings *limits,
                                  const struct queue_overview *queue)
{
    int64_t size = queue_counts_unfinished(&queue->counts);

    if (size > 0 && !queue->counts.is_paused && queue->worker_count < limits->min_workers)
        return queue->worker_count == 0 ? "no worker" : "too few workers";
    if (size >= limits->max_jobs)
        return "too many jobs";
    return queue->oldest_wait_ms > limits->longest_wait_ms ? "too long a wait" : NULL;
}

static int check_queues(struct monitor *monitor, struct error *error)
{
    static const struct column columns[] = {
        {"queue", "name", CELL_PLAIN},
        {"size", "size", CELL_PLAIN},
        {"wait", "oldest_wait_ms", CELL_DURATION},
        {"alert", "alert", CELL_OPTIONAL},
        {0},
    };
    const struct invocation *call = monitor->call;
    char **queues = chosen_queues(call, NULL, error);

    if (!queues)
        return -1;

    struct table *table = table_new(columns, call->is_json);
    struct overview overview;
    int status = (monitor->limits.min_workers > 0 ? overview_read : overview_read_queues)(
        call->store, queues, &overview, error);

    for (size_t i = 0; status == 0 && i < overview.queue_count; i++) {
        const struct queue_overview *queue = &overview.queues[i];
        const char *alert = alert_of_queue(&monitor->limits, queue);

        table_add(table, JSON_SET(queue_view(queue),
                                  {"size", json_count(queue_counts_unfinished(&queue->counts))},
                                  {"alert", json_c_text(alert)}));
        if (alert)
            buffer_printf(begin_alert(monitor), "%s has %s", queue->name, alert);
    }
    if (status == 0)
        status = overview_check(&overview, error);
    table_finish(table, status == 0 ? "No queue has jobs." : NULL);
    overview_free(&overview);
    texts_free(queues);
    return status;
}

/* In JSON, alerts that are about no queue get rows of their own. Takes over `row`. */
static void add_row(const struct monitor *monitor, json_t *row)
{
    if (monitor->call->is_json)
        output_json(row);
    else
        json_decref(row);
}

static void check_memory(void *owner, const struct server_memory *memory)
{
    struct monitor *monitor = owner;
    int64_t percent = memory->max_bytes > 0 ? memory->used_bytes * 100 / memory->max_bytes : 0;

    if (percent < monitor->limits.max_memory_percent)
        return;
    buffer_printf(begin_alert(monitor), "Redis at %s is %" PRId64 "%% full", memory->server,
                  percent);
    add_row(monitor,
            JSON_OBJECT_OF({"redis", json_c_text(memory->server)}, {"percent", json_count(percent)},
                           {"alert", json_string("nearly full")}));
}

static const char *alert_of_task(const struct monitor_settings *limits,
                                 const struct task_view *task)
{
    if (task_late_ms(task) > limits->max_late_ms)
        return "late";
    if (task->is_paused)
        return NULL;
    if (limits->checks_misses && task->last && task->last->status == TASK_MISSED)
        return "missed";
    return limits->checks_failures && task_is_failing(task) ? "failing" : NULL;
}

static void check_task(void *owner, const struct task_view *task)
{
    struct monitor *monitor = owner;
    const char *alert = alert_of_task(&monitor->limits, task);

    monitor->task_count++;
    if (!alert)
        return;

    struct buffer *clause = begin_alert(monitor);
    buffer_add(clause, SPAN("task "));
    text_add_printable(clause, task->name);
    if (task->host.size > 0)
        buffer_printf(clause, " on %.*s", SPAN_ARGS(task->host));
    buffer_printf(clause, ": %s", alert);
    add_row(monitor,
            JSON_OBJECT_OF({"task", json_text(task->name)}, {"host", json_text_or_null(task->host)},
                           {"alert", json_string(alert)}));
}

/* Tasks are listed only while a scheduler has them, so silence must not pass for health. */
static int check_tasks(struct monitor *monitor, struct error *error)
{
    static const char alert[] = "no scheduler with tasks is running";

    if (task_walk(monitor->call->store, monitor->call->base, check_task, monitor, error) < 0)
        return -1;
    if (monitor->task_count == 0) {
        buffer_add(begin_alert(monitor), span_of(alert));
        add_row(monitor, JSON_OBJECT_OF({"task", json_null()}, {"alert", json_string(alert)}));
    }
    return 0;
}

static int run_monitor(const struct invocation *call, struct error *error)
{
    struct monitor monitor = {call, .limits = *(const struct monitor_settings *)call->settings};
    struct monitor_settings *limits = &monitor.limits;
    bool checks_memory = limits->max_memory_percent != NEVER;

    if (!checks_queues(limits) && !checks_memory && !checks_tasks(limits))
        limits->max_jobs = DEFAULT_MAX_JOBS;

    int status = checks_queues(limits) ? check_queues(&monitor, error) : 0;
    if (status == 0 && checks_memory)
        status = server_info_walk_memory(call->store, check_memory, &monitor, error);
    if (status == 0 && checks_tasks(limits))
        status = check_tasks(&monitor, error);
    if (status == 0 && monitor.alerts.size > 0)
        status = fail(error, EX_CHECK_FAILED, "%s", buffer_text(&monitor.alerts));
    buffer_free(&monitor.alerts);
    return status;
}

const struct verb verb_monitor = {
    .syntax.name = "monitor",
    .syntax.summary = "Exit 1 if a queue, Redis or a task is in trouble",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .syntax.tables = {&monitor_options},
    .settings = &(struct monitor_settings){.max_jobs = NEVER,
                                           .longest_wait_ms = NEVER,
                                           .max_memory_percent = NEVER,
                                           .max_late_ms = NEVER},
    .run = run_monitor,
};
