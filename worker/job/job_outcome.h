/* What an attempt's outcome means for its job. */
#pragma once

#include "worker/job/job.h"

/* Judges the attempt, and keeps what its record and log line need. */
void job_conclude(struct job *job, const struct policy *policy, const struct outcome *outcome);

/* What became of a job whose verdict was applied. */
enum stats_outcome job_fate(const struct job *job, enum settle_result result);
