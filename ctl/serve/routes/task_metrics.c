/* The scheduler's part of /metrics. */
#include "core/report/task_walk.h"
#include "ctl/serve/routes/prometheus.h"
#include "ctl/serve/routes/routes.h"

enum series {
    RUNS,
    FAILING,
    PAUSED,
    RUNNING,
    LATE,
    NEXT_RUN,
    LAST_SUCCESS,
    LAST_DURATION,
    SERIES_COUNT,
};

static const struct {
    const char *name;
    const char *help;
    bool is_ms;
} descriptions[SERIES_COUNT] = {
    [RUNS] = {"task_runs_total", "Runs, by outcome.", false},
    [FAILING] = {"task_failing", "1 if the task's last run failed or was lost.", false},
    [PAUSED] = {"task_paused", "1 while the task is paused.", false},
    [RUNNING] = {"task_running", "1 while a run holds the task's lock.", false},
    [LATE] = {"task_late_seconds", "How long the task has been due without starting.", true},
    [NEXT_RUN] = {"task_next_run_timestamp_seconds", "When the task is next due.", true},
    [LAST_SUCCESS] = {"task_last_success_timestamp_seconds", "When a run last ended well.", true},
    [LAST_DURATION] = {"task_last_duration_seconds", "How long the last run took.", true},
};

/* Tasks are read once, and a family's samples must stand together, so each has its own text. */
struct families {
    struct family of[SERIES_COUNT];
    struct buffer texts[SERIES_COUNT];
    int64_t task_count;
};

static void add_task(void *owner, const struct task_view *task)
{
    struct families *families = owner;
    const int64_t values[SERIES_COUNT] = {
        [FAILING] = task_is_failing(task),
        [PAUSED] = task->is_paused,
        [RUNNING] = task->holder.size > 0,
        [LATE] = task_late_ms(task),
        [NEXT_RUN] = task->next_ms,
        [LAST_SUCCESS] = task->succeeded_ms,
        [LAST_DURATION] = task->last ? task->last->duration_ms : -1,
    };

    families->task_count++;
    for (enum task_status status = TASK_DONE; status <= TASK_MISSED; status++)
        ADD(families->of[RUNS], .task = task->name, .host = task->host, .label = "outcome",
            .text = task_status_name(status), .value = task->counts[status]);
    for (size_t i = FAILING; i < SERIES_COUNT; i++)
        if (values[i] >= 0)
            ADD(families->of[i], .task = task->name, .host = task->host, .value = values[i],
                .is_ms = descriptions[i].is_ms);
}

int add_task_metrics(struct exchange *exchange, struct error *error)
{
    struct families families = {0};

    for (size_t i = 0; i < SERIES_COUNT; i++)
        families.of[i] = add_family(&families.texts[i], descriptions[i].name,
                                    i == RUNS ? "counter" : "gauge", descriptions[i].help);

    int status =
        task_walk(exchange->store, backend_loop(exchange->backend), add_task, &families, error);
    add_gauge(exchange->out, "tasks", "Tasks that running schedulers have.", families.task_count);
    for (size_t i = 0; i < SERIES_COUNT; i++) {
        buffer_add(exchange->out, buffer_span(&families.texts[i]));
        buffer_free(&families.texts[i]);
    }
    return status;
}
