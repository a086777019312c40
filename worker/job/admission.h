/* Why a reserved job must go to the failed store without starting. */
#pragma once

#include "worker/job/job.h"

/* Each gives NULL if it may start. Release with free. */
char *admission_refuse(const struct job *job, const struct policy *policy);
char *admission_refuse_if_expired(const struct job *job);
