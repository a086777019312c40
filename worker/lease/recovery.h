/* After a failed call, reserves again the jobs whose reservation Redis has lost in a failover. */
#pragma once

#include "worker/lease/held_jobs.h"

/* The callback of the timer `recovery`. It ends by renewing every lease. */
void leases_recover(void *owner);
