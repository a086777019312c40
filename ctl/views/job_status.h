/* How a job in any state is shown. */
#pragma once

#include "core/report/job_status.h"
#include "proto/json/json.h"

/*
 * It always has `id`, `queue` and `state`. What else is known comes from the view of an unfinished,
 * failed or done job, or is `due_ms`, `running_ms`, `progress`, `note`, `failures`, `result` or
 * `reason`.
 */
json_t *job_status_view(const struct job_status *status, size_t max_payload_bytes);

/* Absent if it is not kept. */
struct span job_status_payload(const struct job_status *status);
