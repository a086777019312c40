/* What a worker does for a job that has a flow: see proto/job/flow.h. */
#pragma once

#include "worker/job/job.h"

bool job_flow_wants_result(const struct job *job);

/* Whether it follows another job of a chain. */
bool job_flow_is_step(const struct job *job);

/* Keeps the attempt's result, or the cause of its failure, if anyone may come to read it. */
void job_flow_conclude(struct job *job, const struct outcome *outcome);

/* Adds the payload that follows the job in its chain, if any, should this attempt end it. */
void job_flow_add_next(const struct job *job, struct buffer *out);
