/* The environment that tells a one-shot handler about its job. */
#pragma once

#include "worker/job/job.h"

/* Adds NAME=VALUE strings, each followed by a NUL. */
void job_variables_add(struct buffer *out, const struct job *job);

/* Removes such variables from our own environment, so that no job sees another's. */
void job_variables_forget_inherited(void);
