/* groups: what each of a queue's groups has waiting and running. */
#include "ctl/verbs/queues/groups.h"

#include "core/startup/limit_flags.h"
#include "ctl/views/group.h"

#include <inttypes.h>

enum {
    DEFAULT_ROWS = 100
};

struct group_settings {
    const char *name;
    int64_t limit; /* 0 for none, and negative if not given */
};

struct group_table {
    struct group_settings settings;
    struct table *table;
};

static int add_rows(void *owner, const struct store_queue *queue, const struct queue_counts *counts,
                    struct error *error)
{
    const struct group_table *rows = owner;
    struct groups_walk walk = {
        .name = rows->settings.name,
        .count = rows->settings.limit > 0 ? rows->settings.limit : INT64_MAX,
        .visit = group_add_row,
        .owner = rows->table,
    };

    if (!*counts->by)
        return 0;
    if (groups_update(queue, UPDATE_WHOLLY, error) < 0 || groups_walk(queue, &walk, error) < 0)
        return -1;
    if (!walk.name && walk.offset < walk.total)
        verb_warn("queue %s has up to %" PRId64 " more groups: --limit=0 shows all", queue->name,
                  walk.total - walk.offset);
    return 0;
}

static int print_groups(const struct invocation *call, char *const *queues,
                        struct group_settings settings, struct error *error)
{
    struct group_table rows = {settings, table_new(group_columns, call->is_json)};
    int status = queues_count(call->store, queues, add_rows, &rows, error);

    table_finish(rows.table, status == 0 ? "No groups." : NULL);
    return status;
}

int print_group(const struct invocation *call, char *const *queues, const char *name,
                struct error *error)
{
    return print_groups(call, queues, (struct group_settings){.name = name}, error);
}

static int run_groups(const struct invocation *call, struct error *error)
{
    struct group_settings settings = *(const struct group_settings *)call->settings;
    char **names = chosen_queues(call, NULL, error);

    if (settings.limit < 0)
        settings.limit = call->is_json ? 0 : DEFAULT_ROWS;
    int status = names ? print_groups(call, names, settings, error) : -1;
    texts_free(names);
    return status;
}

static const struct option_table group_options = {
    "Which groups:",
    (const struct option_spec[]){
        {"group", "NAME", option_group, offsetof(struct group_settings, name), "Only this one", 0},
        {"limit", "N", option_count, offsetof(struct group_settings, limit),
         "Show N of each queue, or 0 for all (default 100; all with --json)", 0},
        {0},
    },
};

const struct verb verb_groups = {
    .syntax.name = "groups",
    .syntax.summary = "List the groups of a queue, the largest first",
    .syntax.details = "Without --queue it shows those of all queues. A queue gets groups from "
                      "`queue-ctl limit --by` or `dispatch --group`.",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .syntax.tables = {&group_options},
    .settings = &(struct group_settings){.limit = -1},
    .run = run_groups,
};
