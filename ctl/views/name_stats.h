/* How the figures of job names are shown. */
#pragma once

#include "core/cli/table.h"
#include "core/store/history/name_stats.h"

struct name_table {
    enum stats_range range;
    bool (*takes)(const void *owner, struct span name); /* NULL takes all */
    const void *owner;
    bool has_points;

    /* Set by name_table_read. Release `rows` with json_decref, even after a failure. */
    struct name_stats_steps steps;
    json_t *rows; /* queue by queue, the busiest name first */
};

/* Runs the loop. `queues` ends in NULL. */
int name_table_read(struct store *store, char *const *queues, struct name_table *table,
                    struct error *error);

extern const struct column name_columns[];
