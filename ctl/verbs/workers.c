/* workers: the fleet, and the jobs in its hands. */
#include "ctl/verb.h"
#include "ctl/views/worker.h"

/* How long workers get to freshen their records. One that is slower shows its last. */
enum {
    REPORT_PATIENCE_MS = 300
};

struct roll {
    const struct invocation *call;
    struct table *workers;
    struct table *jobs;
    size_t job_count;
};

static bool serves_any(const struct worker_status *worker_status, const struct invocation *call)
{
    struct key_space space = store_key_space(call->store);
    struct span queue;

    for (struct span rest = span_of(call->queues); span_split(&rest, ',', &queue);)
        if (queue_is_listed(&space, worker_status->queues, span_trim(queue)))
            return true;
    return false;
}

static void show_worker(void *owner, const struct fleet_worker *worker)
{
    struct roll *roll = owner;

    if (roll->call->queues && !serves_any(&worker->worker_status, roll->call))
        return;
    if (roll->call->is_json) {
        output_json(worker_json_row(worker));
        return;
    }
    worker_add_rows(worker, roll->workers, roll->jobs);
    roll->job_count += worker->worker_status.job_count;
}

static int run_workers(const struct invocation *call, struct error *error)
{
    struct roll roll = {call, table_new(worker_columns, call->is_json),
                        table_new(worker_job_columns, call->is_json), 0};
    int64_t serial;

    /* A user who may only read still gets the records as they are. */
    if (fleet_give_order(call->store, FLEET_REPORT, &serial, error) == 0)
        fleet_await(call->store, serial, REPORT_PATIENCE_MS, error);

    int status = fleet_walk(call->store, show_worker, &roll, error);
    table_finish(roll.workers, status == 0 ? "No worker is running." : NULL);
    output_write(span_of(roll.job_count > 0 ? "\n" : ""));
    table_finish(roll.jobs, NULL);
    return status;
}

const struct verb verb_workers = {
    .name = "workers",
    .summary = "List the workers of every host, and the jobs in their hands",
    .details = "Each pool is a row. A silent one has died, is frozen or cannot reach Redis.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .run = run_workers,
};
