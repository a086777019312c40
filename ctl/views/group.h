/* How one of a queue's groups is shown. */
#pragma once

#include "core/cli/table.h"
#include "core/store/group/groups.h"

/* The dashboard's object, which has what the columns need too. */
json_t *group_view(const struct listed_group *group);
extern const struct column group_columns[];

/* A visitor for groups_walk that adds a row to a table with those columns. */
void group_add_row(void *table, const struct listed_group *group);

/* "10/1s", or NULL if there is no limit; and the concurrency, likewise. */
json_t *rate_limit_view(const struct queue_limits *limits);
json_t *concurrency_limit_view(const struct queue_limits *limits);
