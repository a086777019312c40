/* How a worker and its running jobs are shown. */
#pragma once

#include "core/cli/table.h"
#include "core/store/fleet/fleet.h"

/* The dashboard's object. */
json_t *worker_view(const struct fleet_worker *worker);

/* What `workers --json` prints. */
json_t *worker_json_row(const struct fleet_worker *worker);

/* For people: adds a row to the first table, and one for each of its jobs to the second. */
void worker_add_rows(const struct fleet_worker *worker, struct table *workers, struct table *jobs);
extern const struct column worker_columns[], worker_job_columns[];
