/* clear, pause and resume. */
#include "core/report/app_cancelled.h"
#include "core/startup/limit_flags.h"
#include "core/startup/location.h"
#include "core/store/fleet/fleet.h"
#include "core/store/group/groups.h"
#include "core/store/queue/jobs/job_keys.h"
#include "ctl/verbs/queues/groups.h"
#include "ctl/views/queue.h"

struct steering {
    const char *group; /* NULL for the whole queue */
    int64_t pause_ms;  /* as for queues_set_paused */
};

struct clearing {
    const char *group;
    int64_t deleted;
    struct app_cancelled cancelled;
};

static int clear_queue(void *owner, const struct store_queue *queue,
                       const struct queue_counts *counts, struct error *error)
{
    struct clearing *clearing = owner;

    if (clearing->group)
        return group_clear(queue, clearing->group, &clearing->deleted,
                           &clearing->cancelled.listener, error);
    return queue_clear(queue, queue_counts_unfinished(counts), &clearing->deleted,
                       &clearing->cancelled.listener, error);
}

static int run_clear(const struct invocation *call, struct error *error)
{
    const char *list = call->queues ? call->queues : location_queues(call->store->app, NULL);
    const char *group = ((const struct steering *)call->settings)->group;
    struct clearing clearing = {.group = group};

    if (confirm(call, error, "Delete the ready, delayed and running jobs of %s%s%s%s",
                group ? "group \"" : "", group ? group : "", group ? "\" in " : "", list) < 0)
        return -1;

    char **names = chosen_queues(call, list, error);
    /* Attempts go first, so that a job which arrives after the clearing keeps its own. */
    if (!group)
        job_keys_delete_all_attempts(call->store, names);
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

static int pause_queues(const struct invocation *call, char *const *names, int64_t pause_ms,
                        struct error *error)
{
    struct table *table = table_new(queue_count_columns, call->is_json);
    int status = queues_set_paused(call->store, names, pause_ms, error);

    if (status == 0)
        status = queues_count(call->store, names, queue_add_row, table, error);
    table_finish(table, NULL);
    return status;
}

static int pause_group(const struct invocation *call, char *const *names,
                       const struct steering *steering, struct error *error)
{
    int status = 0;

    for (char *const *name = names; *name && status == 0; name++) {
        struct store_queue *queue = store_queue_new(call->store, *name);
        status = group_set_paused(queue, steering->group, steering->pause_ms, error);
        store_queue_free(queue);
    }
    return status < 0 ? -1 : print_group(call, names, steering->group, error);
}

static int pause_or_resume(const struct invocation *call, struct error *error)
{
    const struct steering *steering = call->settings;
    char **names = chosen_queues(call, location_queues(call->store->app, NULL), error);
    int status = steering->group ? pause_group(call, names, steering, error)
                                 : pause_queues(call, names, steering->pause_ms, error);

    texts_free(names);
    return status;
}

static int read_pause(const char *text, void *field, struct error *error)
{
    if (option_duration(text, field, error) < 0)
        return -1;
    return *(int64_t *)field > 0 ? 0 : fail(error, EX_USAGE, "it must be 1ms or more");
}

static const struct option_table group_option = {
    "Which jobs:",
    ONE_OPTION("group", "NAME", option_group, offsetof(struct steering, group),
               "Only those of this group"),
};

static const struct option_table duration_option = {
    "How long:",
    ONE_OPTION("for", "DURATION", read_pause, offsetof(struct steering, pause_ms),
               "Resume by itself after this long"),
};

const struct verb verb_clear = {
    .syntax.name = "clear",
    .syntax.summary = "Delete a queue's ready, delayed and running jobs",
    .syntax.details = "Without --queue it acts on the queue \"default\".",
    .shared_flags = TAKES_QUEUE | TAKES_JSON | TAKES_FORCE,
    .syntax.tables = {&group_option},
    .settings = &(struct steering){0},
    .run = run_clear,
};

const struct verb verb_pause = {
    .syntax.name = "pause",
    .syntax.summary = "Have workers take no jobs from a queue",
    .syntax.details = "Without --queue it acts on the queue \"default\".",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .syntax.tables = {&group_option, &duration_option},
    .settings = &(struct steering){.pause_ms = PAUSE_FOREVER},
    .run = pause_or_resume,
};

const struct verb verb_resume = {
    .syntax.name = "resume",
    .syntax.summary = "Let workers take jobs from a paused queue",
    .syntax.details = "Without --queue it acts on the queue \"default\".",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .syntax.tables = {&group_option},
    .settings = &(struct steering){0},
    .run = pause_or_resume,
};
