/* How a failed job is shown. */
#pragma once

#include "core/cli/table.h"
#include "core/store/failed/failed.h"

/* What a list says of it. It has tags and a group only if its payload was read. */
json_t *failed_job_view(const struct failed_record *record);
extern const struct column failed_job_columns[], failed_job_json_columns[];

/* The same with its attempts, its exception, and the start of its payload as text. */
json_t *failed_job_details(const struct failed_record *record, size_t max_payload_bytes);
