/* clear, pause and resume. */
#include "core/report/app_cancelled.h"
#include "core/startup/location.h"
#include "core/store/fleet/fleet.h"
#include "core/store/queue/history_and_results.h"
#include "ctl/verbs/verb.h"
#include "ctl/views/queue.h"

struct clearing {
    int64_t deleted;
    struct app_cancelled cancelled;
};

static int clear_queue(void *owner, const struct store_queue *queue,
                       const struct queue_counts *counts, struct error *error)
{
    struct clearing *clearing = owner;

    return queue_clear(queue, queue_counts_unfinished(counts), &clearing->deleted,
                       &clearing->cancelled.listener, error);
}

static int run_clear(const struct invocation *call, struct error *error)
{
    const char *list = call->queues ? call->queues : location_queues(call->store->app, NULL);
    struct clearing clearing = {0};

    if (confirm(call, error, "Delete the ready, delayed and running jobs of %s", list) < 0)
        return -1;

    char **names = chosen_queues(call, list, error);
    /* Histories go first, so that a job which arrives after the clearing keeps its own. */
    job_keys_delete_histories(call->store, names);
    app_cancelled_begin(&clearing.cancelled, call->store);
    int status = queues_count(call->store, names, clear_queue, &clearing, error);
    texts_free(names);
    if (status == 0 || clearing.deleted > 0)
        print_count(call, clearing.deleted, "deleted");

    /* Workers are told even after a failure, because running jobs may have been deleted. */
    if (clearing.deleted > 0 &&
        fleet_give_order(call->store, FLEET_RECHECK, &(int64_t){0}, error) < 0)
        status = -1;
    if (clearing.cancelled.untold_count > 0)
        verb_warn(APP_CANCELLED_UNTOLD);
    return app_cancelled_finish(&clearing.cancelled, status, error);
}

static int pause_or_resume(const struct invocation *call, bool is_paused, struct error *error)
{
    struct table *table = table_new(queue_count_columns, call->is_json);
    char **names = chosen_queues(call, location_queues(call->store->app, NULL), error);
    int status = queues_set_paused(call->store, names, is_paused, error);

    if (status == 0)
        status = queues_count(call->store, names, queue_add_row, table, error);
    table_finish(table, NULL);
    texts_free(names);
    return status;
}

static int run_pause(const struct invocation *call, struct error *error)
{
    return pause_or_resume(call, true, error);
}

static int run_resume(const struct invocation *call, struct error *error)
{
    return pause_or_resume(call, false, error);
}

const struct verb verb_clear = {
    .syntax.name = "clear",
    .syntax.summary = "Delete a queue's ready, delayed and running jobs",
    .syntax.details = "Without --queue it acts on the queue \"default\".",
    .shared_flags = TAKES_QUEUE | TAKES_JSON | TAKES_FORCE,
    .run = run_clear,
};

const struct verb verb_pause = {
    .syntax.name = "pause",
    .syntax.summary = "Have workers take no jobs from a queue",
    .syntax.details = "Without --queue it acts on the queue \"default\".",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .run = run_pause,
};

const struct verb verb_resume = {
    .syntax.name = "resume",
    .syntax.summary = "Let workers take jobs from a paused queue",
    .syntax.details = "Without --queue it acts on the queue \"default\".",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .run = run_resume,
};
