/* How a ready, delayed or reserved job is shown. */
#pragma once

#include "core/cli/table.h"
#include "core/store/queue/jobs/jobs.h"

/* How many bytes of each are shown. The data and the payload are shown as text, never parsed. */
struct job_view_limits {
    size_t text, data, payload;
};

/* An array of texts. */
json_t *job_tags_view(const struct payload *payload);

/* The group that it was dispatched to, or null. Only Redis can apply a queue's `--by`. */
json_t *job_group_view(const struct payload *payload);

/* The dashboard's object. */
json_t *job_view(const struct listed_job *job, struct job_view_limits limits);

/* The same with what the columns need besides. JSON has the payload, and people its data. */
json_t *job_row(const struct listed_job *job, bool is_json);
extern const struct column job_columns[], job_json_columns[];
