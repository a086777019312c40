/* limit: how fast, and how many at once, all workers together may run a queue's jobs. */
#include "core/startup/limit_flags.h"
#include "core/startup/location.h"
#include "core/store/queue/settings/declaration.h"
#include "ctl/verbs/queues/groups.h"
#include "ctl/views/done_job.h"
#include "ctl/views/queue.h"

struct limit_table {
    struct table *table;
    json_t *retentions; /* under each queue's name, the members for its row */
};

static int note_retention(void *owner, const struct store_queue *queue,
                          const struct done_extent *extent, UNUSED struct error *error)
{
    const struct limit_table *limits = owner;

    json_object_set_new_nocheck(limits->retentions, queue->name, done_extent_view(queue, extent));
    return 0;
}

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
    struct limit_table limits = {table_new(queue_limit_columns, call->is_json), json_object()};
    int status = done_jobs_read_extents(call->store, names, note_retention, &limits, error);

    if (status == 0)
        status = queues_count(call->store, names, add_row, &limits, error);
    json_decref(limits.retentions);
    table_finish(limits.table, status == 0 ? "No queue has limits." : NULL);
    return status;
}

static void warn_of_declaration(const char *queue)
{
    verb_warn("queue.yaml declares otherwise for the queue %s: this change lasts until the queue's "
              "entry there changes, or Redis loses its data",
              queue);
}

static int set_limits(struct store *store, char *const *names,
                      const struct limit_settings *settings, struct error *error)
{
    if (queues_set_limits(store, names, settings, error) < 0)
        return -1;
    return declarations_compare(store, names, settings, warn_of_declaration, error);
}

static int run_limit(const struct invocation *call, struct error *error)
{
    const struct limit_settings *settings = call->settings;
    bool changes_any = limits_change_any(settings);
    char **names =
        chosen_queues(call, changes_any ? location_queues(call->store->app, NULL) : NULL, error);

    if (!names)
        return -1;

    int status = changes_any ? set_limits(call->store, names, settings, error) : 0;
    if (status == 0)
        status = settings->group_name ? print_group(call, names, settings->group_name, error)
                                      : show_limits(call, names, error);
    texts_free(names);
    return status;
}

const struct verb verb_limit = {
    .syntax.name = "limit",
    .syntax.summary = "Set or show a queue's limits, groups and history of done jobs",
    .syntax.details =
        "Without --queue it sets those of the queue \"default\", or shows all. A limit that "
        "is not given stays as it is. Jobs wait for a limit in their order, and use no try.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .syntax.tables = {&limit_option_table},
    .settings = &(struct limit_settings)LIMITS_UNCHANGED,
    .run = run_limit,
};
