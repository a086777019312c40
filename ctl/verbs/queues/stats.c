/* stats: how many jobs of each name have run, and how long they waited and ran. */
#include "ctl/verbs/verb.h"
#include "ctl/views/name_stats.h"

struct stats_settings {
    enum stats_range range;
    struct job_filter filter;
};

static int read_range(const char *text, void *field, struct error *error)
{
    for (enum stats_range range = 0; range < STATS_RANGE_COUNT; range++) {
        if (strcmp(text, stats_range_names[range]) == 0) {
            *(enum stats_range *)field = range;
            return 0;
        }
    }
    return fail(error, EX_USAGE, "\"%s\" is none of 10m, 2h, 1d and 7d", text);
}

static const struct option_table stats_options = {
    "Which figures:",
    (const struct option_spec[]){
        {"range", "RANGE", read_range, offsetof(struct stats_settings, range),
         "Those of the last 10m, 2h, 1d or 7d (default: 2h)", 0},
        {"name", "PATTERN", option_text, offsetof(struct stats_settings, filter.name),
         "Those of this name, where * and ? are wildcards", 0},
        {0},
    },
};

static bool takes_name(const void *filter, struct span name)
{
    return filter_takes_name(filter, name);
}

static int run_stats(const struct invocation *call, struct error *error)
{
    const struct stats_settings *settings = call->settings;
    struct name_table names = {settings->range, takes_name, .owner = &settings->filter};
    char **queues = chosen_queues(call, NULL, error);
    int status = queues ? name_table_read(call->store, queues, &names, error) : -1;
    struct table *table = table_new(name_columns, call->is_json);

    for (size_t i = 0; i < json_array_size(names.rows); i++)
        table_add(table, json_incref(json_array_get(names.rows, i)));
    table_finish(table, status == 0 ? "No such job has run in that time." : NULL);
    json_decref(names.rows);
    texts_free(queues);
    return status;
}

const struct verb verb_stats = {
    .syntax.name = "stats",
    .syntax.summary = "Show counts, waits and run times for each job name",
    .syntax.details = "It counts attempts. Each queue has figures for its 100 busiest names, and "
                      "puts the rest under " OTHER_NAMES ".",
    .shared_flags = TAKES_QUEUE | TAKES_JSON,
    .syntax.tables = {&stats_options},
    .settings = &(struct stats_settings){.range = STATS_TWO_HOURS},
    .run = run_stats,
};
