/* workers: the workers of every host, and the jobs that they are running. */
#include "ctl/verbs/verb.h"
#include "ctl/views/worker.h"

/* How long workers get to update their records. A slower one is shown by its last record. */
enum {
    REPORT_TIMEOUT_MS = 300
};

struct listing {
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
    struct listing *listing = owner;

    if (listing->call->queues && !serves_any(&worker->worker_status, listing->call))
        return;
    if (listing->call->is_json) {
        output_json(worker_json_row(worker));
        return;
    }
    worker_add_rows(worker, listing->workers, listing->jobs);
    listing->job_count += worker->worker_status.job_count;
}

static int run_workers(const struct invocation *call, struct error *error)
{
    struct listing listing = {call, table_new(worker_columns, call->is_json),
                              table_new(worker_job_columns, call->is_json), 0};
    int64_t serial;

    /* A user who may only read still gets the records as they are. */
    if (fleet_give_order(call->store, FLEET_REPORT, &serial, error) == 0)
        fleet_await(call->store, serial, REPORT_TIMEOUT_MS, error);

    int status = fleet_walk(call->store, show_worker, &listing, error);
    table_finish(listing.workers, status == 0 ? "No worker is running." : NULL);
    output_write(span_of(listing.job_count > 0 ? "\n" : ""));
    table_finish(listing.jobs, NULL);
    return status;
}

const struct verb verb_workers = {
    .syntax.name = "workers",
    .syntax.summary = "List the workers of every host, and their running jobs",
    .syntax.details = "Each pool is a row. A silent one has died, is frozen or cannot reach Redis.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .run = run_workers,
};
