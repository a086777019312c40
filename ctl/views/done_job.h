/* How a done job is shown, and how far back a queue's done jobs reach. */
#pragma once

#include "core/cli/table.h"
#include "core/store/history/done_jobs.h"

json_t *done_job_view(const struct done_job *job);

/* The same with what the columns need besides. */
json_t *done_job_row(const struct done_job *job, bool is_json);
extern const struct column done_job_columns[], done_job_json_columns[];

json_t *done_extent_view(const struct store_queue *queue, const struct done_extent *extent);

/* Adds the same as a sentence for people. */
void done_extent_add_text(struct buffer *out, const struct store_queue *queue,
                          const struct done_extent *extent);
