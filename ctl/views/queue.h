/* How a queue is shown. */
#pragma once

#include "core/cli/table.h"
#include "core/report/overview.h"

/* The dashboard's object. */
json_t *queue_view(const struct queue_overview *queue);

/* The same with what the columns need besides. */
json_t *queue_row(const struct queue_overview *queue);
extern const struct column queue_status_columns[], queue_count_columns[], queue_limit_columns[];

/* A visitor for queues_count that adds a row to a table of counts or of limits. */
int queue_add_row(void *table, const struct store_queue *queue, const struct queue_counts *counts,
                  struct error *error);
