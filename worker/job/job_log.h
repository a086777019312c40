/* The log's lines about jobs. */
#pragma once

#include "proto/handler/answer.h"
#include "worker/job/job_outcome.h"

void job_log_outcome(const struct job *job, enum settle_result result);

/* `job` is NULL for a resident handler that has none, or several. */
void job_log_output(const struct job *job, struct span line);

/* Once a second at most, for each job. */
void job_log_progress(struct job *job, const struct answer *answer);

void job_log_bad_answer(struct span line, const char *problem);
