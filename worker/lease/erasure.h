/* Deletes the recorded attempts of jobs that are done, as a bare acknowledgement cannot. */
#pragma once

#include "worker/lease/held_jobs.h"

/* For those of `jobs`, linked by `queued`, that have had an earlier attempt. */
void erasure_send(struct queue_leases *leases, const struct job_list *jobs);

/* Sends again those that failed, as one can while the acknowledgement behind it succeeds. */
void erasures_resend(struct queue_leases *leases);

void erasures_free(struct queue_leases *leases);
